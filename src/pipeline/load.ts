import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, extname, isAbsolute, join, resolve } from 'node:path';
import type { Brokers } from '../brokers/brokers.js';
import type { RunnablePlan } from '../engine/action.js';
import { stepPrefix } from '../engine/tally.js';
import { AddressGuard } from '../http/guard.js';
import { Secrets } from '../http/secrets.js';
import type { Access, S3Settings } from '../steps/access.js';
import type { StepKind } from '../steps/kind.js';
import type { Definition } from '../store/runs.js';
import { messageOf } from '../value/fault.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Limits } from '../value/limits.js';
import type { Path } from '../value/path.js';
import { stringify } from '../value/stringify.js';
import { checkSource } from './brokers.js';
import { idsOf } from './cursor.js';
import { Directory } from './directory.js';
import { Expressions } from './expressions.js';
import { gatherKinds } from './kinds.js';
import { unreadable } from './mistakes.js';
import { loadExport } from './modules.js';
import { compilePlan, limitsOf } from './plan.js';
import { compilePruning, type Pruning } from './pruning.js';
import { checkLimits, type Listed, notByApi } from './restrictions.js';
import { type PipelineSettings, pipelineSchema } from './schema.js';
import { compileService, type Environment } from './services.js';
import { Source } from './source.js';
import type { Unit } from './unit.js';
import { validate } from './validate.js';

export const outageDefaultMs = 10 * 60_000;

/** A checked pipeline, ready to run. */
export interface Pipeline {
  readonly name: string;
  readonly plan: RunnablePlan;
  readonly limits: Limits;
  /** As it is stored, with no secret in it. */
  readonly definition: Definition;
  /** Equal for two pipelines that would give the same results. */
  readonly identity: string;
  /** The files that it was read from. */
  readonly files: readonly string[];
  /** Its services' credentials, to take out of what they send later. */
  readonly secrets?: Secrets | undefined;
  /** Where a server takes its documents from. */
  readonly source?: PipelineSettings['source'];
  /** What its author should know, though nothing is wrong. */
  readonly notices?: readonly string[] | undefined;
  readonly defaults?: RunDefaults | undefined;
  /** The record that a document is a version of, where steps write one. Versions run in turn, so the last stays. */
  readonly keyOf?: ((document: JsonObject) => string | undefined) | undefined;
  /** Where steps write records: how to remove those of a file. */
  readonly pruning?: Pruning | undefined;
}

/** What a definition brings to a batch run. */
export interface RunDefaults {
  /** Where the caller names no output: a JSON Lines file, whatever its name, or false for no output at all. */
  output?: string | false | undefined;
  /** The format of an input whose name does not tell it. */
  presumedFormat?: 'jsonl' | undefined;
  /** A JSON record may have a comma before its last brace, or after it. */
  trailingComma?: boolean | undefined;
}

export interface LoadOptions {
  /** What `${env.NAME}` reads. Default: `process.env`. */
  env?: Environment;
  /** All that a restricted definition may read of the environment. */
  listed?: Listed | undefined;
  /** In place of the definition's own. */
  name?: string | undefined;
  /** In place of the disk: the text of a file that `call` may mean, if there is one. */
  calledText?: ((file: string) => string | undefined) | undefined;
  /** In place of files: the pipeline that `call` names, or why there is none. */
  calledPipeline?: ((name: string) => Promise<Pipeline | string>) | undefined;
  /** The plan will never run, so steps that cannot be built are no mistake. */
  onlyToShow?: boolean | undefined;
  /** Step kinds of your own. */
  kinds?: readonly StepKind[];
  /** Kinds that come with Millrace. Like the built-in ones, their code is no part of a batch's identity. */
  bundledKinds?: readonly StepKind[];
  /** Gives the brokers, each time that a step names one. Without it such steps are checked, but cannot run. */
  brokers?: () => Brokers | Promise<Brokers>;
  /** Set by a server: whose pipeline it is. */
  tenant?: string;
  /** Set by a server: the URL at which a service answers the call with this seed. */
  callbackUrl?: (seed: string) => string;
  /** Where addresses from documents may lead besides the open internet: `host:port`, CIDR, `s3://` and `file://`. */
  allow?: readonly string[] | undefined;
  /** For `s3://` addresses. */
  s3?: S3Settings | undefined;
  /** The definition is not the operator's own, so it reaches no module, local file or variable but the `listed`. */
  restricted?: boolean | undefined;
}

/** Reads and checks a pipeline file. Throws a DefinitionError that lists its mistakes. */
export async function loadPipeline(file: string, options: LoadOptions = {}): Promise<Pipeline> {
  return compilePipeline(new Source(file, await readText(file)), dirname(file), options);
}

/** The step kinds that a pipeline file can use, its own included. */
export async function loadKinds(file: string): Promise<StepKind[]> {
  const kinds = await new Loader({}).kinds(new Source(file, await readText(file)), dirname(file));
  return [...kinds.values()];
}

/** @param value The definition, where it holds what its source text cannot, such as functions. */
export async function compilePipeline(
  source: Source,
  folder: string,
  options: LoadOptions,
  value?: Json,
): Promise<Pipeline> {
  const loader = new Loader(options);
  const { plan, limits, feed } = await loader.compile(source, folder, [], value);
  const definition = { name: plan.name, dialect: 'millrace', source: loader.secrets.scrub(source.text) };
  return {
    name: plan.name,
    plan,
    limits,
    definition,
    identity: stringify(loader.identity),
    files: loader.files,
    secrets: loader.secrets,
    source: feed,
    keyOf: loader.keys[0],
    pruning: compilePruning(plan, loader.removals),
  };
}

export async function readText(file: string, what = 'pipeline'): Promise<string> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw unreadable(
      file,
      error.code === 'ENOENT' ? `there is no such ${what} file` : `cannot read the ${what} (${error.message})`,
    );
  });
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    const line = bytes.toString().split('\ufffd', 1)[0]?.split('\n').length;
    throw unreadable(file, 'this is not UTF-8 text; save the file as UTF-8', line);
  }
}

/** Compiles a pipeline and those that it calls. */
class Loader {
  readonly secrets = new Secrets();
  readonly identity: unknown[] = [];
  readonly files: string[] = [];
  readonly keys: Unit['keys'] = [];
  readonly removals: Unit['removals'] = [];
  readonly #directory = new Directory(this.secrets);
  readonly #access: Access;
  #rootName: string | undefined;

  constructor(private readonly options: LoadOptions) {
    const { allow, s3 = {}, restricted = false } = options;
    this.#access = { guard: new AddressGuard(allow), s3, restricted };
    for (const { build } of options.kinds ?? []) this.identity.push(String(build));
  }

  async compile(source: Source, folder: string, callers: string[], value = source.value) {
    this.files.push(source.file);
    const kinds = await this.kinds(source, folder);
    const settings = validate(source, pipelineSchema([...kinds.values()]), value);
    const name =
      (callers.length === 0 ? this.options.name : undefined) ??
      settings.name ??
      basename(source.file, extname(source.file));
    this.#rootName ??= name;
    const limits = limitsOf(settings);
    const { env = process.env, restricted } = this.options;
    const listed: Listed | undefined = restricted ? (this.options.listed ?? new Map()) : undefined;
    if (restricted) checkLimits(source, limits);
    const outageMs = settings.limits?.outage ?? outageDefaultMs;
    const expressions = new Expressions(
      source,
      limits,
      new Set(idsOf([...settings.steps, ...(settings.onFailure ?? [])], true)),
    );
    const context = {
      source,
      folder,
      expressions,
      env: listed ? Object.fromEntries(Array.from(listed.keys(), (variable) => [variable, env[variable]])) : env,
      listed,
      secrets: this.secrets,
      outageMs,
    };
    const endpoints = new Map(
      Object.entries(settings.services ?? {}).map(([key, service]) => [
        key,
        this.#directory.share(compileService(key, service, context)),
      ]),
    );
    this.identity.push(
      Array.from(endpoints, ([key, { identity }]) => [key, identity]),
      settings.output,
    );
    const unit: Unit = {
      ...{ source, name, limits, outageMs, expressions, kinds, endpoints },
      stepPrefix: stepPrefix(name, this.#rootName),
      access: this.#access,
      directory: this.#directory,
      identity: this.identity,
      keys: this.keys,
      callbackUrl: this.options.callbackUrl,
      removals: this.removals,
      tenant: this.options.tenant,
      brokers: this.options.brokers,
      loadExport: (reference, at) => this.#loadExport(source, folder, reference, at),
      loadPipeline: (reference, at) =>
        this.#loadCalled(source, folder, reference, at, [...callers, resolve(source.file)]),
    };
    const plan = await compilePlan(unit, settings);
    if (settings.source) await checkSource(unit, settings.source.kafka);
    if (!this.options.onlyToShow) source.throwMistakes();
    return { plan, feed: settings.source, limits };
  }

  kinds(source: Source, folder: string): Promise<Map<string, StepKind>> {
    return gatherKinds(source, this.options, (reference, at) => this.#loadExport(source, folder, reference, at));
  }

  async #loadExport(source: Source, folder: string, reference: string, at: Path) {
    try {
      if (this.options.restricted) throw new Error(`${notByApi} cannot load modules`);
      const loaded = await loadExport(reference, folder);
      this.identity.push(loaded.digest);
      this.files.push(...loaded.files);
      return loaded;
    } catch (error) {
      source.mistake(at, `cannot load ${reference}: ${messageOf(error)}`);
      return undefined;
    }
  }

  async #loadCalled(source: Source, folder: string, reference: string, at: Path, callers: string[]) {
    const { calledPipeline, calledText, restricted } = this.options;
    if (calledPipeline || restricted) {
      const called = (await calledPipeline?.(reference)) ?? `${notByApi} cannot read files`;
      if (typeof called === 'string') return void source.mistake(at, called);
      if (called.secrets) this.secrets.adopt(called.secrets);
      this.identity.push(called.identity);
      return called.plan;
    }
    const base = isAbsolute(reference) ? reference : join(folder, reference);
    const candidates = /\.(ya?ml|json)$/.test(base)
      ? [base]
      : ['.yaml', '.yml', '.json'].map((ending) => base + ending);
    const file = candidates.find((candidate) =>
      calledText ? calledText(candidate) !== undefined : existsSync(candidate),
    );
    if (file === undefined) source.mistake(at, `there is no pipeline file ${candidates[0]}`);
    else if (callers.includes(resolve(file)))
      source.mistake(at, 'a pipeline cannot call itself, even through another; use a loop');
    else
      return (
        await this.compile(new Source(file, calledText?.(file) ?? (await readText(file))), dirname(file), callers)
      ).plan;
    return undefined;
  }
}
