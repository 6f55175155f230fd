import type { FastifyInstance } from 'fastify';
import type * as z from 'zod';
import type { Hub } from '../hub/hub.js';
import type { Log } from '../hub/log.js';
import type { Outbox } from '../outbox/outbox.js';
import type { LoadOptions } from '../pipeline/load.js';
import type { StepKind } from '../steps/kind.js';
import type { Written } from '../store/definitions.js';
import type { Access } from './access.js';
import type { ServerBrokers } from './brokers/service.js';
import type { Config } from './config.js';
import type { Route } from './route.js';

/** A server while it is being put together. Each feature and edge adds its part. */
export interface Server {
  readonly app: FastifyInstance;
  readonly hub: Hub;
  /** Add subscriptions to it before the server starts. */
  readonly outbox: Outbox;
  readonly config: Config;
  readonly log: Log;
  readonly access: Access;
  /** It only shows the store: no engine runs, and no hook of its start is called. */
  readonly readOnly: boolean;
  readonly brokers: ServerBrokers;
  /** What pipelines are compiled with. A feature may add to it until the server starts. */
  readonly loading: LoadOptions;
  /** The step kinds that edges add, for a definition whose relative paths start from this folder. */
  readonly kindsIn: (folder: string) => StepKind[];
  /** By a file's ending, how `--pipelines` reads another format. A reader gives nothing for what is no pipeline. */
  readonly fileReaders: Map<string, (file: string) => Promise<Written | undefined>>;
  /** The native API, as `route` has declared it. */
  readonly routes: Route[];
  /** Where others reach it. Known once it listens. */
  url: string;
  /** Run in order once every part is added, before the engine starts. */
  readonly beforeStart: (() => unknown)[];
  /** Run in order once the engine runs, before any request is answered. */
  readonly onStart: (() => unknown)[];
  /** Run in order before the engine drains: whatever brings in new work stops here. */
  readonly onStop: (() => unknown)[];
  /** Run in order after it has drained, with the store still open. */
  readonly afterStop: (() => unknown)[];
}

export type Feature = (server: Server) => unknown;

/** Another system's protocol, served when the config names it. */
export interface Edge<Settings = unknown> {
  name: string;
  schema: z.ZodType<Settings>;
  /** Should import its code only when called. */
  serve(server: Server, settings: Settings): unknown;
}
