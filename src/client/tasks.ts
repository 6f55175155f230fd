import { parseDuration } from '../value/duration.js';
import type { Document, Value } from '../value/plain.js';
import { type Connection, pathOf } from './connection.js';

/** A time with its unit, such as `30s`. */
export type Duration = string;

export interface Task<Input = Document> {
  /** Names this attempt alone. */
  id: string;
  job: string;
  pipeline: string;
  step: string;
  attempt: number;
  input: Input;
  /** The same across automatic retries. */
  idempotencyKey: string;
  /** How long the worker may be silent. */
  leaseMs?: number;
  progress?: Value;
  labels?: Record<string, string>;
  externalId?: string;
  trace?: Value;
  /** On a topic that several tenants share: whose task it is. */
  tenant?: string;
}

export interface Failure {
  message: string;
  /** With false the step fails at once. */
  retry?: boolean | undefined;
  /** The least time before the next attempt. */
  after?: Duration | undefined;
  code?: string | undefined;
}

export type Report = { id: string } & (
  | { type: 'complete'; output?: unknown }
  | ({ type: 'fail' } & Failure)
  | { type: 'heartbeat'; progress?: unknown }
  | { type: 'release'; after?: Duration | undefined }
);

export interface Receipt {
  id: string;
  /** 200 if it was taken, now or before; 409 if the attempt was superseded or cancelled. */
  status: number;
  repeat?: boolean;
  code?: string;
  detail?: string;
}

export interface ClaimOptions {
  max?: number | undefined;
  wait?: Duration | undefined;
  worker?: string | undefined;
  signal?: AbortSignal | undefined;
}

export function msOf(wait: Duration | undefined): number | undefined {
  return wait === undefined ? undefined : parseDuration(wait);
}

/** The calls of a worker, for one that has a loop of its own. */
export class Tasks {
  constructor(private readonly connection: Connection) {}

  async claim<Input = Document>(queue: string, { signal, ...json }: ClaimOptions = {}): Promise<Task<Input>[]> {
    const request = { path: pathOf`/v1/queues/${queue}/claim`, json, waitMs: msOf(json.wait), signal };
    return (await this.connection.call<{ tasks: Task<Input>[] }>({ method: 'POST', ...request })).tasks;
  }

  complete(id: string, output?: unknown) {
    return this.#say(id, 'complete', { output });
  }

  fail(id: string, failure: Failure) {
    return this.#say(id, 'fail', failure);
  }

  heartbeat(id: string, progress?: unknown) {
    return this.#say(id, 'heartbeat', { progress });
  }

  release(id: string, after?: Duration) {
    return this.#say(id, 'release', { after });
  }

  async report(reports: Report[]): Promise<Receipt[]> {
    const request = { method: 'POST', path: '/v1/tasks/reports', json: { reports } } as const;
    return (await this.connection.call<{ results: Receipt[] }>(request)).results;
  }

  #say(id: string, verb: Report['type'], json: object): Promise<{ id: string; repeat: boolean }> {
    // A repeated release could take the task from the next worker that claimed it.
    return this.connection.call({
      method: 'POST',
      path: pathOf`/v1/tasks/${id}/${verb}`,
      json,
      once: verb === 'release',
    });
  }
}
