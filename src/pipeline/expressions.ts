import type { Evaluate } from '../core/plan.js';
import type { Read } from '../expression/reads.js';
import { parseExpression } from '../expression/syntax.js';
import {
  compilePieces,
  compileTemplate,
  type Piece,
  type Template,
  TemplateError,
  type TemplateOptions,
} from '../expression/template.js';
import { ExactNumber, getMember, isObject, type Json } from '../value/json.js';
import type { Limits } from '../value/limits.js';
import { listIndex, type Path } from '../value/path.js';
import { type Scope, type ScopeName, scopeNames } from '../value/scope.js';
import { stringify } from '../value/stringify.js';
import { suggest } from './mistakes.js';
import type { Source } from './source.js';

/** What can be read at some place in a pipeline. */
export interface Place {
  names: ReadonlySet<ScopeName>;
  /** The steps whose outputs can be there. */
  steps: ReadonlySet<string>;
}

const whereItIs: Partial<Record<ScopeName, string>> = {
  env: 'can be read only in "services", which keeps secrets out of the store',
  item: 'exists only in the steps of a forEach or after a split',
  index: 'exists only in the steps of a forEach or loop, or after a split',
  result: 'exists only in "pick", "expect", "warn", "batch.results" and "poll"; an earlier output is steps.<id>',
  output: 'exists only in "expect", "warn" and a loop\'s "until"; an earlier output is steps.<id>',
  batch: 'exists only in the request of a step that has "batch"',
  handle: 'exists only in "poll"',
  callback: 'exists only in the request of an http step that has "callback"',
  error: 'exists only in the "onFailure" steps',
};

/** Stands in for one that does not compile. */
export const broken: Template = { reads: [], constant: false, evaluate: () => null };

export function withNames(place: Place, names: readonly ScopeName[] = []): Place {
  return { ...place, names: new Set([...place.names, ...names]) };
}

/** Compiles a file's expressions, and reports those that are malformed or read what is not there. */
export class Expressions {
  constructor(
    private readonly source: Source,
    private readonly limits: Limits,
    private readonly allSteps: ReadonlySet<string>,
  ) {}

  template(value: Json, at: Path, place: Place, missing: TemplateOptions['missing']): Template {
    const template = this.#compile(at, (options) => compileTemplate(value, options), missing) ?? broken;
    this.checkReads(template.reads, at, place);
    return template;
  }

  pieces(text: string, at: Path, place: Place): Piece[] {
    const pieces = this.#compile(at, (options) => compilePieces(text, options), 'error') ?? [broken];
    for (const piece of pieces) if (typeof piece !== 'string') this.checkReads(piece.reads, at, place);
    return pieces;
  }

  /** For fields where text can only be a slip: `when: doc.ok` or `when: ${a} && ${b}` would always be true. */
  expression(text: string, at: Path, place: Place, missing: TemplateOptions['missing']): Template {
    const pieces = this.#compile(at, (options) => compilePieces(text.trim(), options), missing) ?? [broken];
    if (pieces.length === 1 && typeof pieces[0] !== 'string') return this.template(text.trim(), at, place, missing);
    const inner = text.trim().replace(/\$\{([^}]*)\}/g, '$1');
    this.source.mistake(at, `"${at.at(-1)}" must be one expression; did you mean "\${${inner}}"?`);
    return broken;
  }

  condition(value: string | boolean, at: Path, place: Place): Evaluate<boolean> & { reads: readonly Read[] } {
    if (typeof value === 'boolean') return Object.assign(() => value, { reads: [] });
    const template = this.expression(value, at, place, 'allow');
    if (template !== broken && parseExpression(value.trim().slice(2, -1)).type === 'AssignmentExpression')
      this.source.mistake(at, '"=" assigns; to compare, write "==="', '=');
    const holds = (scope: Scope) => {
      const outcome = template.evaluate(scope);
      return Boolean(outcome instanceof ExactNumber ? outcome.toPrimitive() : outcome);
    };
    return Object.assign(holds, { reads: template.reads });
  }

  checkReads(reads: readonly Read[], at: Path, place: Place): void {
    const reported = new Set<string>();
    for (const read of reads) {
      const message = reported.has(read.expression) ? undefined : this.#objection(read, place);
      if (message === undefined) continue;
      // `steps.my-step` also reads "step", which is no second mistake.
      reported.add(read.expression);
      const needle =
        read.path[0] === 'steps' && read.expression.includes(`steps.${read.path[1]}`)
          ? `steps.${read.path[1]}`
          : undefined;
      this.source.mistake([...at, ...read.at], message, needle ?? read.expression);
    }
  }

  #objection({ path: [name, member], expression }: Read, place: Place): string | undefined {
    const known = scopeNames.find((each) => each === name);
    if (!known) {
      if (place.steps.has(String(name))) return `unknown name "${name}"; did you mean steps.${name}?`;
      const guess = place.names.has('env')
        ? `; did you mean env.${name}?`
        : suggest(String(name), place.names, 'the names here are');
      return `unknown name "${name}"${guess}`;
    }
    if (!place.names.has(known))
      return `"${name}" ${whereItIs[known] ?? 'cannot be read here; a service is the same for every document'}`;
    if (known !== 'steps' || member === undefined || place.steps.has(String(member))) return undefined;
    const hyphenated = [...place.steps].find((id) => id.includes('-') && expression.includes(`steps.${id}`));
    if (hyphenated) return `JavaScript reads the "-" in steps.${hyphenated} as minus; write steps['${hyphenated}']`;
    if (!this.allSteps.has(String(member))) {
      return `unknown step "${member}"${suggest(String(member), place.steps, 'the steps before this are') || '; no step comes before this'}`;
    }
    return `step "${member}" has no output here, as it comes later, or stands in another branch or within a forEach`;
  }

  #compile<Compiled>(at: Path, compile: (options: TemplateOptions) => Compiled, missing: TemplateOptions['missing']) {
    try {
      return compile({ limits: this.limits, missing, salt: at.join('.') });
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const path = [...at, ...error.at];
      let advice = '';
      if (/^(?:env\.)?\w+:-/.test(error.expression)) advice = "; write a default as in ${env.NAME ?? 'value'}";
      else if (error.expression.includes('\n'))
        advice = '; if it holds \\n, YAML made that a line break, so use single quotes';
      else if (error.kind === 'unclosed' && this.source.isPlain(path))
        advice = '; if YAML cut it, put the whole value in quotes';
      this.source.mistake(
        path,
        `${error.message.replaceAll('\n', '\\n')}${advice}`,
        `\${${error.expression.slice(0, 20)}`,
      );
      return undefined;
    }
  }
}

/** What some expressions read of the job, as text: equal texts mean that they would see the same. */
export function valuesRead(reads: readonly Read[], scope: Scope): string {
  let text = '';
  for (const { path } of reads) {
    const name = path[0] as ScopeName;
    if (name === 'batch' || name === 'handle' || name === 'result') continue;
    let value = scope[name];
    // Stops early at the likes of `.length`, which the value before it decides.
    for (const key of path.slice(1)) {
      if (isObject(value)) value = getMember(value, String(key));
      else if (Array.isArray(value) && listIndex(key) !== undefined) value = value[Number(key)];
      else break;
    }
    text += `${value === undefined ? '' : stringify(value)}\n`;
  }
  return text;
}
