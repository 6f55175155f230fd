import { randomUUID } from 'node:crypto';
import type { ControlAction } from '../hub/control.js';
import type { DocumentReply, FieldsReply, JobReply, TaskReply, ToldReply } from '../server/replies.js';
import type { BulkOutcome } from '../server/routes/bulk.js';
import type { JobPage } from '../server/routes/search.js';
import type { Document } from '../value/plain.js';
import { type Connection, pathOf, type Query } from './connection.js';
import { type Duration, msOf } from './tasks.js';

const bulkMs = 60 * 60_000;

export type Job<Fields = Document> = Omit<JobReply, 'document'> & { document: Fields };
export type JobSummary = JobPage['jobs'][number];
type Several<Each> = Each | readonly Each[];

/** What one document and a batch are both submitted with. */
export interface Submission {
  /** Default: the newest. */
  version?: number | undefined;
  priority?: number | undefined;
  labels?: Record<string, string> | undefined;
  /** Default: a random one, which makes the client's own retries safe. Give one to make yours safe too. */
  idempotencyKey?: string | undefined;
  /** W3C trace context. */
  traceparent?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface SubmitOptions extends Submission {
  /** How long to wait for the job's end. */
  wait?: Duration | undefined;
  externalId?: string | undefined;
  /** How many tasks to show. */
  tasks?: number | undefined;
}

export type ShowOptions = { wait?: Duration; tasks?: number; offset?: number; valueSize?: string };

export interface Filter {
  pipeline?: Several<string>;
  version?: number;
  status?: Several<JobReply['status']>;
  step?: string;
  labels?: Record<string, string>;
  batch?: number;
  /** A time, or how long ago. */
  since?: string;
  until?: string;
  /** The error's code. */
  error?: string;
  /** Part of the error's message. */
  message?: string;
  /** A signal that the job awaits. */
  signal?: string;
  id?: Several<string>;
  externalId?: Several<string>;
  parent?: string;
  children?: boolean;
}

export type Paging = { limit?: number; after?: string; order?: 'newest' | 'oldest' };

export function queryOf({ labels = {}, ...rest }: { labels?: Record<string, string> | undefined }): Query {
  return { ...rest, label: Object.entries(labels).map((pair) => pair.join(':')) };
}

export function submissionOf({ idempotencyKey = randomUUID(), traceparent, signal, ...query }: Submission) {
  return { query: queryOf(query), headers: { 'idempotency-key': idempotencyKey, traceparent }, signal };
}

export class Jobs {
  constructor(private readonly connection: Connection) {}

  /** Resolves once the job is on disk or, with `wait`, has ended or the time is up. */
  submit<Fields = Document>(pipeline: string, document: object, options: SubmitOptions = {}): Promise<Job<Fields>> {
    const path = pathOf`/v1/pipelines/${pipeline}/jobs`;
    const waitMs = msOf(options.wait);
    return this.connection.call({ method: 'POST', path, json: document, waitMs, ...submissionOf(options) });
  }

  /** Submits a document and gives its job once that has ended, however long it takes. */
  async run<Fields = Document>(pipeline: string, document: object, options: Omit<SubmitOptions, 'wait'> = {}) {
    const job = await this.submit<Fields>(pipeline, document, { ...options, wait: '30s' });
    return job.endedAt ? job : this.ended<Fields>(job.id, options.signal);
  }

  get<Fields = Document>(id: string, query: ShowOptions = {}, signal?: AbortSignal): Promise<Job<Fields>> {
    return this.connection.call({
      method: 'GET',
      path: pathOf`/v1/jobs/${id}`,
      query,
      waitMs: msOf(query.wait),
      signal,
    });
  }

  async ended<Fields = Document>(id: string, signal?: AbortSignal): Promise<Job<Fields>> {
    for (;;) {
      const job = await this.get<Fields>(id, { wait: '30s' }, signal);
      if (job.endedAt) return job;
    }
  }

  task(id: string, task: string): Promise<TaskReply> {
    return this.connection.get(pathOf`/v1/jobs/${id}/tasks/${task}`);
  }

  /** As a step or task left it, as it came, or as it is now. */
  document(id: string, query: { step?: string; task?: string; input?: boolean } = {}): Promise<DocumentReply> {
    return this.connection.get(pathOf`/v1/jobs/${id}/document`, query);
  }

  /** Which step wrote each field. */
  fields(id: string): Promise<FieldsReply> {
    return this.connection.get(pathOf`/v1/jobs/${id}/fields`);
  }

  search(filter: Filter & Paging = {}): Promise<JobPage> {
    return this.connection.get('/v1/jobs', queryOf(filter));
  }

  /** Every match, page after page. */
  async *all(filter: Filter & Pick<Paging, 'order'> = {}): AsyncGenerator<JobSummary> {
    for (let paging: Paging = {}; ; ) {
      const { jobs, next } = await this.search({ ...filter, ...paging, limit: 500 });
      yield* jobs;
      if (next === null) return;
      paging = { after: next };
    }
  }

  cancel(id: string, options: { reason?: string | undefined } = {}) {
    return this.#control(id, 'cancel', options);
  }

  pause(id: string) {
    return this.#control(id, 'pause', {});
  }

  resume(id: string) {
    return this.#control(id, 'resume', {});
  }

  retry(id: string, options: { newest?: boolean | undefined } = {}) {
    return this.#control(id, 'retry', options);
  }

  rerun(id: string, options: { step?: string | undefined; input?: object; newest?: boolean | undefined } = {}) {
    return this.#control(id, 'rerun', options);
  }

  /** Does one of those to every job that a search finds. With no filter it needs `all`. */
  bulk(
    action: ControlAction,
    filter: Filter & { all?: true },
    json: { reason?: string; step?: string; newest?: boolean } = {},
  ) {
    const request = { path: pathOf`/v1/jobs/${action}`, query: queryOf(filter), json, waitMs: bulkMs, once: true };
    return this.connection.call<BulkOutcome>({ method: 'POST', ...request });
  }

  signal(id: string, name: string, body: unknown = {}, idempotencyKey: string = randomUUID()): Promise<ToldReply> {
    return this.#remark(pathOf`/v1/jobs/${id}/signals/${name}`, body, idempotencyKey);
  }

  note(id: string, note: unknown, idempotencyKey: string = randomUUID()): Promise<ToldReply> {
    return this.#remark(pathOf`/v1/jobs/${id}/notes`, note, idempotencyKey);
  }

  /** null removes a label. */
  label(id: string, labels: Record<string, string | null>): Promise<ToldReply> {
    return this.connection.call({ method: 'PATCH', path: pathOf`/v1/jobs/${id}/labels`, json: labels });
  }

  #control(id: string, action: ControlAction, json: object): Promise<ToldReply> {
    const once = action === 'retry' || action === 'rerun';
    return this.connection.call({ method: 'POST', path: pathOf`/v1/jobs/${id}/${action}`, json, once });
  }

  #remark(path: string, json: unknown, key: string): Promise<ToldReply> {
    return this.connection.call({ method: 'POST', path, json, headers: { 'idempotency-key': key } });
  }
}
