import type { RunnablePlan } from '../engine/action.js';
import type { Program } from '../engine/line.js';
import type { Pipeline } from '../pipeline/load.js';
import { Catalog } from '../store/catalog/catalog.js';
import type { Database } from '../store/database.js';
import { Definitions, type StoredDefinition, type Written } from '../store/definitions.js';
import { gathered } from '../store/gather.js';
import { pinsOfVersion } from '../store/pins.js';
import { storable } from '../store/sql.js';
import { messageOf } from '../value/fault.js';
import { defaultLimits } from '../value/limits.js';
import type { Log } from './log.js';
import { Problem } from './problem.js';

/** Compiles the definitions of one format. It must give the same plan for the same definition, on any node. */
export type Dialect = (written: Written, tenant: string) => Promise<Pipeline>;

/** One version of a pipeline, ready to run unless it is `broken`. */
export interface Version extends Program {
  readonly definition: StoredDefinition;
  readonly pipeline: Pipeline | undefined;
}

/** The server's pipelines. A version is compiled when it is first needed. */
export class Pipelines {
  readonly definitions: Definitions;
  readonly dialects = new Map<string, Dialect>();
  /** Called with each version that is compiled, before any of its jobs runs. */
  readonly onCompiled: ((version: Version) => void | Promise<void>)[] = [];
  readonly #versions = new Map<number, Promise<Version>>();
  /** Kept only where no other node can register a newer one. */
  readonly #newest = new Map<string, number>();
  readonly #lookUpNewest = gathered(async (keys: string[]) => {
    const ids = [...new Set(keys)].map(async (key) => {
      const [tenant, name] = JSON.parse(key) as [string, string];
      return [key, await this.definitions.idOf(tenant, name)] as const;
    });
    return new Map(await Promise.all(ids));
  });

  constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {
    this.definitions = new Definitions(database);
  }

  /**
   * Makes a definition its pipeline's newest version. Throws what its dialect throws, such as a DefinitionError.
   * @param reuse For a caller that keeps its own versions: an equal earlier one is given back as it is.
   */
  async register(tenant: string, written: Written, reuse = false): Promise<{ version: Version; created: boolean }> {
    const { name, source } = written;
    if (name === '' || storable(name, 200) !== name || storable(source, source.length) !== source) {
      throw new Problem(
        400,
        'definition',
        "a pipeline's name has 1 to 200 characters, and it and its text hold no NUL",
      );
    }
    const pipeline = await this.#compile(written, tenant);
    const { id, created } = await this.definitions.put(tenant, written, Date.now(), reuse);
    const key = JSON.stringify([tenant, name]);
    if (created && !this.database.shared) this.#newest.set(key, Math.max(id, this.#newest.get(key) ?? 0));
    // The same text may compile now though it did not before.
    if (!this.#versions.has(id)) this.#versions.set(id, this.#open(id, pipeline));
    return { version: await this.get(id), created };
  }

  /** A version by its number, or the newest. */
  async find(tenant: string, name: string, version?: number): Promise<Version | undefined> {
    if (storable(name) !== name) return undefined;
    const key = JSON.stringify([tenant, name]);
    const id =
      version === undefined
        ? (this.#newest.get(key) ?? (await this.#findNewest(key)))
        : await this.definitions.idOf(tenant, name, version);
    return id === undefined ? undefined : this.get(id);
  }

  /** By the store's number for it. */
  get(id: number): Promise<Version> {
    let version = this.#versions.get(id);
    if (!version) {
      version = this.#open(id);
      this.#versions.set(id, version);
      version.catch(() => this.#versions.delete(id));
    }
    return version;
  }

  async #findNewest(key: string): Promise<number | undefined> {
    const id = await this.#lookUpNewest(key);
    if (id !== undefined && !this.database.shared && !this.#newest.has(key)) this.#newest.set(key, id);
    return id;
  }

  #compile(written: Written, tenant: string): Promise<Pipeline> {
    const dialect = this.dialects.get(written.dialect);
    if (!dialect) throw new Problem(400, 'definition', `this server does not serve ${written.dialect} definitions`);
    return dialect(written, tenant);
  }

  async #open(id: number, compiled?: Pipeline): Promise<Version> {
    const definition = await this.definitions.get(id);
    if (!definition) throw new Problem(404, 'unknown', 'there is no such pipeline');
    const { tenant, name } = definition;
    const ofRun = definition.version === null;
    let pipeline = compiled;
    let broken: string | undefined;
    try {
      pipeline ??= await this.#compile(definition, tenant);
    } catch (error) {
      broken = `version ${definition.version ?? 1} of pipeline "${name}" cannot run here: ${messageOf(error)}`;
      if (!ofRun) this.log.error({ tenant, pipeline: name }, broken);
    }
    const empty: RunnablePlan = { name, steps: [], yields: 'document', documentBytesMax: defaultLimits.documentBytes };
    // A server has no run to set a deadline for.
    const plan = pipeline ? { ...pipeline.plan, runTimeoutMs: undefined } : empty;
    const version = {
      id,
      tenant,
      plan,
      blobs: await this.database.blobsOf(tenant),
      catalog: new Catalog(this.database).of(tenant),
      pinsAt: pinsOfVersion(this.database, id),
      broken,
      ofRun,
      definition,
      pipeline,
    };
    if (pipeline && !ofRun) for (const listener of this.onCompiled) await listener(version);
    return version;
  }
}
