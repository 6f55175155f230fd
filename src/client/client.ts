import type { LiveEvent, MeReply } from '../server/replies.js';
import type { StrayPage } from '../server/routes/strays.js';
import type { QueueState } from '../store/offers.js';
import type { Document } from '../value/plain.js';
import { Services, Tokens, Webhooks } from './admin.js';
import { Batches } from './batches.js';
import { Blobs } from './blobs.js';
import { Catalog } from './catalog.js';
import { type ClientOptions, Connection, linesOf } from './connection.js';
import type { Handler } from './handler.js';
import { Jobs } from './jobs.js';
import { Pipelines } from './pipelines.js';
import { Tasks } from './tasks.js';
import { Worker, type WorkOptions } from './worker.js';

export type EventFilter = Partial<Record<'type' | 'pipeline' | 'job', string | string[]>> & {
  batch?: number;
  children?: boolean;
};

/** The API of one Millrace server. */
export class Client {
  readonly url: string;
  readonly pipelines: Pipelines;
  readonly jobs: Jobs;
  readonly batches: Batches;
  readonly blobs: Blobs;
  readonly catalog: Catalog;
  readonly tasks: Tasks;
  readonly webhooks: Webhooks;
  readonly services: Services;
  readonly tokens: Tokens;
  readonly #connection: Connection;

  constructor(private readonly options: ClientOptions = {}) {
    const connection = new Connection(options);
    this.#connection = connection;
    this.url = connection.url;
    this.pipelines = new Pipelines(connection);
    this.jobs = new Jobs(connection);
    this.batches = new Batches(connection);
    this.blobs = new Blobs(connection);
    this.catalog = new Catalog(connection);
    this.tasks = new Tasks(connection);
    this.webhooks = new Webhooks(connection);
    this.services = new Services(connection);
    this.tokens = new Tokens(connection);
  }

  /** Starts a worker on a queue. */
  work<Input = Document>(queue: string, handler: Handler<Input>, options: WorkOptions = {}): Worker {
    return new Worker(new Connection({ ...this.options, retryForMs: 0 }), queue, handler, options);
  }

  /** Resolves once it listens. The events end with the connection, and none is sent again. */
  async events(query: EventFilter = {}, signal?: AbortSignal): Promise<AsyncIterable<LiveEvent>> {
    const response = await this.#connection.open({ method: 'GET', path: '/v1/events', query, signal });
    return (async function* () {
      for await (const line of linesOf(response)) if (line.startsWith('data: ')) yield JSON.parse(line.slice(6));
    })();
  }

  queues(): Promise<{ queues: QueueState[] }> {
    return this.#connection.get('/v1/queues');
  }

  strays(query: { limit?: number; after?: number } = {}): Promise<StrayPage> {
    return this.#connection.get('/v1/strays', query);
  }

  me(): Promise<MeReply> {
    return this.#connection.get('/v1/me');
  }
}
