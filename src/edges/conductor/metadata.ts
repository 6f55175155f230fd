import type { Hub } from '../../hub/hub.js';
import { Problem } from '../../hub/problem.js';
import type { QueueLimits } from '../../store/offers.js';
import { Records } from '../../store/records.js';
import { isName } from '../../value/name.js';
import {
  allTasks,
  type Referred,
  type Task,
  type TaskDef,
  unversionedChildOf,
  type Workflow,
} from './definition/model.js';

const bell = 'conductor.metadata';
const cachedMax = 10_000;
/** On a cluster a bell may be lost, so limits are read again after this long. */
const limitsFreshMs = 2000;

type Stamped<Definition> = Definition & { createTime?: number; updateTime?: number };
type Limits = Pick<TaskDef, 'concurrentExecLimit' | 'rateLimitPerFrequency' | 'rateLimitFrequencyInSeconds'>;

/** The registry of workflow and task definitions. Runs take their own copies, so a change here touches none. */
export class Metadata {
  readonly #taskDefs: Records<Stamped<TaskDef>>;
  /** Of task definitions that stand within workflows. */
  readonly #inlineLimits: Records<Limits>;
  readonly #names: Records<null>;
  #cache = new Map<string, { value: Promise<unknown>; at: number }>();

  constructor(private readonly hub: Hub) {
    this.#taskDefs = new Records(hub.database, 'conductor.taskDef');
    this.#inlineLimits = new Records(hub.database, 'conductor.limits');
    this.#names = new Records(hub.database, 'conductor.workflowName');
    hub.bells.on(bell, () => this.#cache.clear());
  }

  /** What is made from the registry, until that changes. Another node's change must show at once, unless it is `lax`. */
  cached<Value>(key: unknown[], make: () => Promise<Value>, lax = false): Promise<Value> {
    const { shared } = this.hub.database;
    if (shared && !lax) return make();
    const text = JSON.stringify(key);
    const kept = this.#cache.get(text);
    if (kept && (!shared || Date.now() < kept.at + limitsFreshMs)) return kept.value as Promise<Value>;
    if (this.#cache.size >= cachedMax) this.#cache.clear();
    const value = make();
    this.#cache.set(text, { value, at: Date.now() });
    value.catch(() => this.#cache.delete(text));
    return value;
  }

  /** Lowest first. */
  async versionsOf(tenant: string, name: string): Promise<Stamped<Workflow>[]> {
    const kept = isName(name) ? await this.#versions(name).list(tenant) : [];
    return kept.map(({ body }) => body).sort((one, other) => one.version - other.version);
  }

  /** Without a version, or with 0, the highest. Throws a Problem with 404. */
  async workflow(tenant: string, name: string, version?: number): Promise<Stamped<Workflow>> {
    const exact =
      version !== undefined && isName(name) ? await this.#versions(name).get(tenant, `${version}`) : undefined;
    const found = exact ?? (version ? undefined : (await this.versionsOf(tenant, name)).at(-1));
    if (found) return found;
    throw new Problem(404, 'unknown', `No such workflow found by name: ${name}, version: ${version ?? 'latest'}`);
  }

  async workflows(tenant: string): Promise<Stamped<Workflow>[]> {
    const names = await this.#names.list(tenant);
    return (await Promise.all(names.map(({ name }) => this.versionsOf(tenant, name)))).flat();
  }

  async putWorkflow(tenant: string, workflow: Workflow, overwrite: boolean): Promise<void> {
    const { name, version } = workflow;
    const records = this.#versions(name);
    await this.#names.add(tenant, name, null);
    if (overwrite) await records.put(tenant, `${version}`, stamped(workflow, await records.get(tenant, `${version}`)));
    else if (!(await records.add(tenant, `${version}`, stamped(workflow, undefined))))
      throw new Problem(409, 'conflict', `Workflow with ${name}.${version} already exists!`);
    this.hub.ring(bell);
  }

  async removeWorkflow(tenant: string, name: string, version: number): Promise<boolean> {
    const removed = isName(name) && (await this.#versions(name).remove(tenant, `${version}`));
    this.hub.ring(bell);
    return removed;
  }

  taskDef(tenant: string, name: string): Promise<Stamped<TaskDef> | undefined> {
    return this.cached(['task', tenant, name], async () =>
      isName(name) ? this.#taskDefs.get(tenant, name) : undefined,
    );
  }

  async taskDefs(tenant: string): Promise<TaskDef[]> {
    return (await this.#taskDefs.list(tenant)).map(({ body }) => body);
  }

  /** What exists of all that some tasks refer to. It has no times, so registering the same again changes nothing. */
  async referredBy(tenant: string, list: Task[]): Promise<Referred> {
    const tasks = allTasks(list);
    const names = new Set(tasks.flatMap((task) => (task.taskDefinition ? [] : task.name)));
    const defs = await Promise.all([...names].map((name) => this.taskDef(tenant, name)));
    const children = [...new Set(tasks.flatMap((task) => unversionedChildOf(task) ?? []))];
    const latest = await Promise.all(children.map(async (name) => (await this.versionsOf(tenant, name)).at(-1)));
    return {
      taskDefs: Object.fromEntries(defs.flatMap((def) => (def ? [[def.name, unstamped(def)]] : []))),
      children: Object.fromEntries(latest.flatMap((child) => (child ? [[child.name, child.version]] : []))),
    };
  }

  async putTaskDef(tenant: string, def: TaskDef): Promise<void> {
    await this.#taskDefs.put(tenant, def.name, stamped(def, await this.taskDef(tenant, def.name)));
    this.hub.ring(bell);
  }

  async removeTaskDef(tenant: string, name: string): Promise<boolean> {
    const removed = isName(name) && (await this.#taskDefs.remove(tenant, name));
    this.hub.ring(bell);
    return removed;
  }

  /** A queue is limited by name, so the last workflow to be started with a definition of its own decides. */
  async noteInlineLimits(tenant: string, name: string, def: Limits): Promise<void> {
    const { concurrentExecLimit, rateLimitPerFrequency, rateLimitFrequencyInSeconds } = def;
    const kept = await this.#inlineLimits.get(tenant, name);
    if (JSON.stringify(limitsOf(kept)) === JSON.stringify(limitsOf(def))) return;
    await this.#inlineLimits.put(tenant, name, {
      concurrentExecLimit,
      rateLimitPerFrequency,
      rateLimitFrequencyInSeconds,
    });
    this.#cache.delete(JSON.stringify(['limits', tenant, name]));
  }

  /** @param queue A task's name, after its domain and a colon if it has one. */
  async limitsOf(tenant: string, queue: string): Promise<QueueLimits | undefined> {
    const find = (name: string) => async () =>
      limitsOf(await this.taskDef(tenant, name)) ?? limitsOf(await this.#inlineLimits.get(tenant, name));
    for (const name of namesIn(queue)) {
      const limits = await this.cached(['limits', tenant, name], find(name), true);
      if (limits) return { ...limits, pool: { name, includes: (other) => namesIn(other).has(name) } };
    }
    return undefined;
  }

  #versions(name: string): Records<Stamped<Workflow>> {
    return new Records(this.hub.database, `conductor.workflow:${name}`);
  }
}

/** A name may itself have a colon, so a queue can be read in two ways. */
function namesIn(queue: string): Set<string> {
  return new Set([queue, queue.slice(queue.indexOf(':') + 1)]);
}

export function limitsOf(def: Limits | undefined): QueueLimits | undefined {
  const {
    concurrentExecLimit: concurrency,
    rateLimitPerFrequency: limit,
    rateLimitFrequencyInSeconds: seconds,
  } = def ?? {};
  const rate = limit && seconds ? { limit, windowMs: seconds * 1000 } : undefined;
  return concurrency || rate ? { concurrency: concurrency || undefined, rate } : undefined;
}

function stamped<Definition>(definition: Definition, earlier: Stamped<Definition> | undefined): Stamped<Definition> {
  return { ...definition, createTime: earlier?.createTime ?? Date.now(), updateTime: earlier ? Date.now() : 0 };
}

export function unstamped<Definition>({
  createTime: _created,
  updateTime: _updated,
  ...rest
}: Stamped<Definition>): Definition {
  return rest as Definition;
}
