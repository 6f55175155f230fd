import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Template } from '../expression/template.js';
import type { Pair } from '../http/endpoint.js';
import { isCredentialName, type Secrets } from '../http/secrets.js';
import { Fault, messageOf } from '../value/fault.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import { stringify, toText } from '../value/stringify.js';
import { broken, type Expressions } from './expressions.js';
import { nearest } from './mistakes.js';
import { type Listed, notByApi, objectionToReads } from './restrictions.js';
import type { Source } from './source.js';

export interface ServiceContext {
  source: Source;
  folder: string;
  expressions: Expressions;
  env: Readonly<Record<string, string | undefined>>;
  secrets: Secrets;
  outageMs: number;
  /** Given where the definition is restricted. */
  listed?: Listed | undefined;
}

/** As in `env.URL ?? 'http://localhost'`, where the variable may be unset. */
function hasFallback(expression: string): boolean {
  return /\?(?!\.)|\|\|/.test(expression.replace(/'[^']*'|"[^"]*"/g, ''));
}

/** Evaluates a service's settings in the environment, and notes which of their values are secrets. */
export class SettingsReader {
  /** Those that it has read. */
  readonly variables = new Set<string>();
  #unset = 0;

  constructor(
    private readonly base: Path,
    private readonly context: ServiceContext,
  ) {}

  mistake(at: Path, message: string): void {
    this.context.source.mistake([...this.base, ...at], message);
  }

  text(text: string, at: Path): string {
    return toText(this.#compile(text, at).value() ?? '');
  }

  url(text: string, at: Path): URL | undefined {
    const unset = this.#unset;
    const url = URL.parse(this.text(text, at));
    if (url && /^https?:$/.test(url.protocol)) return url;
    if (this.#unset === unset) this.mistake(at, 'this must be a URL that starts with http:// or https://');
    return undefined;
  }

  /** PEM text, or the file that holds it. */
  pem(text: string, at: Path): string | undefined {
    const unset = this.#unset;
    const value = this.text(text, at);
    if (value.includes('-----BEGIN')) {
      if (at.at(-1) === 'key') this.context.secrets.add(value);
      return value;
    }
    if (this.context.listed) {
      if (this.#unset === unset) this.mistake(at, `${notByApi} cannot read files, so this must be PEM text`);
      return undefined;
    }
    try {
      return readFileSync(resolve(this.context.folder, value), 'utf8');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (this.#unset === unset) this.mistake(at, `this is neither PEM text nor a file that can be read (${code})`);
      return undefined;
    }
  }

  pairs(pairs: JsonObject | undefined, key: string): Pair[] {
    return Object.entries(pairs ?? {}).map(([name, value]) => ({ name, ...this.#compile(value, [key, name]) }));
  }

  #compile(value: Json, at: Path): Omit<Pair, 'name'> {
    const { expressions, env, secrets, listed } = this.context;
    const template = expressions.template(
      value,
      [...this.base, ...at],
      { names: new Set(['env']), steps: new Set() },
      'error',
    );
    const variables = template.reads.flatMap(({ path }) =>
      path[0] === 'env' && path.length > 1 ? String(path[1]) : [],
    );
    const objection = listed && template.reads.length > 0 && objectionToReads(value, at, listed);
    if (objection) {
      this.#unset++;
      this.mistake(at, objection);
      return { value: () => '', identity: undefined };
    }
    for (const variable of variables) this.variables.add(variable);
    const shellStyle = /\$([A-Z][A-Z\d_]+)\b/.exec(typeof value === 'string' ? value : '')?.[1];
    if (shellStyle && env[shellStyle]) {
      this.#unset++;
      this.mistake(at, `$${shellStyle} would be sent as it stands; write \${env.${shellStyle}}`);
    }
    const sent = at[0] === 'headers' || at[0] === 'query';
    const namedAsCredential = at[0] !== 'tls' ? sent && isCredentialName(String(at[1])) : at[1] === 'passphrase';
    const credential = namedAsCredential || variables.some(isCredentialName);
    const evaluate = () => {
      const values: JsonObject = {};
      for (const variable of variables) {
        const found = env[variable];
        if (!found) continue;
        values[variable] = found;
        // An address is no secret, and replies rightly link to it.
        const withheld = listed && !((at[0] === 'url' || at[0] === 'proxy') && /^https?:\/\//.test(found));
        if (withheld || namedAsCredential || isCredentialName(variable)) secrets.add(found);
        else if (sent) secrets.addPossible(found);
      }
      return template.evaluate({
        env: values,
        clock: Date.now(),
        seed: template.constant ? '' : `${Math.random()}`,
      });
    };
    const usable = this.#check(template, at, evaluate);
    // Once, or a value that differs with each call would fill the list of secrets.
    const whole = usable && credential && at[0] !== 'url' && evaluate();
    if (typeof whole === 'string') secrets.add(whole);
    // As written, and not as evaluated: a header that holds the time would make every run another batch.
    const identity = credential ? undefined : stringify([value, ...variables.map((variable) => env[variable] ?? null)]);
    return { value: usable ? evaluate : () => '', identity };
  }

  #check(template: Template, at: Path, evaluate: () => unknown): boolean {
    const { source, env } = this.context;
    const unset = this.#unset;
    if (template === broken) this.#unset++;
    for (const {
      path: [name, variable],
      expression,
      at: within,
    } of template.reads) {
      if (name !== 'env') this.#unset++;
      if (name !== 'env' || variable === undefined || env[variable] || hasFallback(expression)) continue;
      this.#unset++;
      const guess = nearest(
        String(variable),
        Object.keys(env).filter((other) => env[other]),
      );
      const state = env[variable] === '' ? 'is empty' : 'is not set';
      const message = `the environment variable ${variable} ${state}; export ${variable}=... first${guess ? `, or did you mean ${guess}?` : ''}`;
      source.mistake([...this.base, ...at, ...within], message, `env.${variable}`);
    }
    try {
      if (this.#unset === unset) evaluate();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.#unset++;
      this.mistake(at, this.context.secrets.scrub(messageOf(error)));
    }
    return this.#unset === unset;
  }
}
