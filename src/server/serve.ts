import type { AddressInfo } from 'node:net';
import { type LevelWithSilent, pino } from 'pino';
import { Hub } from '../hub/hub.js';
import { Problem } from '../hub/problem.js';
import { Outbox } from '../outbox/outbox.js';
import type { LoadOptions } from '../pipeline/load.js';
import { defaultDataFolder, openStore } from '../store/open.js';
import { Access } from './access.js';
import { createApp } from './app.js';
import { isLoopback } from './auth.js';
import { ServerBrokers } from './brokers/service.js';
import { loadConfig } from './config.js';
import { registerFolder } from './dialect.js';
import { authFor, loopbackGuard } from './exposure.js';
import { features } from './features.js';
import type { Edge, Feature, Server } from './server.js';

const defaultPort = 7070;
const graceMs = 20_000;
/** A stop waits no longer for a database that is away. */
const stopMsMax = 25_000;

export interface ServeOptions extends Pick<LoadOptions, 'env' | 'kinds'> {
  /** Default: 127.0.0.1. */
  host?: string | undefined;
  /** Default: 7070; 0 for any that is free. */
  port?: number | undefined;
  /** Default: `millrace.yaml`, if there is one. */
  config?: string | undefined;
  /** A pipeline file or a folder of them, which are trusted as those of `run` are. */
  pipelines?: string | undefined;
  data?: string | undefined;
  /** A PostgreSQL URL. Servers with the same one work together. */
  db?: string | undefined;
  /** Only show the data folder, which a run or another server may be using. */
  readOnly?: boolean | undefined;
  logLevel?: LevelWithSilent | undefined;
}

export interface Serving {
  /** Where it listens. */
  url: string;
  /** Takes no more work, lets the calls in flight finish and closes the store. */
  close(): Promise<void>;
}

/** Resolves when the server is ready. @param ofKinds What edges add to every server. */
export async function startServer(
  options: ServeOptions,
  edges: readonly Edge[],
  kindsIn: Server['kindsIn'],
  ofKinds: readonly Feature[],
): Promise<Serving> {
  const { host = '127.0.0.1', port = defaultPort, data = defaultDataFolder, env = process.env, kinds } = options;
  const { readOnly = false } = options;
  const config = await loadConfig(options.config, edges, env);
  const auth = authFor(host, config.auth, env);
  const log = pino({ level: options.logLevel ?? 'info' }, pino.destination({ dest: 2, sync: true }));
  const onWait = (holder: string) => log.warn({}, `waiting for ${holder}, which is using ${data}`);
  const onNotice = (message: string) => log.warn({}, message);
  const store = { data, db: options.db, leaseMs: config.cluster.lease, bucket: config.blobs, beside: true, onNotice };
  const database = await openStore({ ...store, readOnly }, { purpose: 'serve', onWait });
  const hub = new Hub(database, log);
  hub.backlog.jobsMax = config.limits.backlog;
  const app = createApp(log, config.limits.bodySize);
  const access = new Access(auth, database, log);
  const server: Server = {
    brokers: new ServerBrokers(hub, config),
    ...{ app, hub, config, log, access, kindsIn, loading: { env, kinds, ...config.fetch }, routes: [], url: '' },
    readOnly,
    fileReaders: new Map(),
    outbox: new Outbox(database, log),
    ...{ beforeStart: [], onStart: [], onStop: [], afterStop: [] },
  };
  // The port is taken first, so that a server which cannot listen starts no job.
  let early: (() => void)[] | undefined = [];
  const guard = isLoopback(host) ? loopbackGuard(config.url ? [config.url] : []) : undefined;
  app.addHook('onRequest', ({ raw }, _reply, next) => {
    const refusal = guard?.(raw) ?? (readOnly ? refusalToWrite(raw.method) : undefined);
    if (early && !refusal) early.push(next);
    else next(refusal);
  });
  let url: string;
  let closing: Promise<void> | undefined;
  const close = () => {
    closing ??= stop(server);
    return closing;
  };
  try {
    for (const feature of [...features, ...ofKinds]) await feature(server);
    for (const { name, serve } of edges) if (config.edges[name]) await serve(server, config.edges[name]);
    await app.listen({ host, port, backlog: 4096 });
    url = `http://${host.includes(':') ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`;
    server.url = config.url?.replace(/\/+$/, '') ?? url;
    await (readOnly ? startShowing(server) : start(server, options.pipelines));
  } catch (error) {
    app.server.closeAllConnections();
    await close();
    throw error;
  }
  for (const next of early.splice(0)) next();
  early = undefined;
  if (!auth && !isLoopback(new URL(server.url).hostname))
    log.warn({}, `whoever reaches ${server.url} is an admin; run "millrace token"`);
  log.info({ url }, 'listening');
  return { url, close };
}

async function start(server: Server, pipelines: string | undefined): Promise<void> {
  if (pipelines !== undefined) await registerFolder(server, pipelines);
  for (const hook of server.beforeStart) await hook();
  await server.hub.start();
  for (const hook of server.onStart) await hook();
}

async function startShowing({ hub }: Server): Promise<void> {
  // Those who listen make a pipeline ready to run.
  hub.pipelines.onCompiled.length = 0;
  for (const observer of hub.observers) await observer.prepare?.();
}

function refusalToWrite(method: string | undefined): Problem | undefined {
  if (method === 'GET' || method === 'HEAD') return undefined;
  return new Problem(409, 'readOnly', 'this server only shows a data folder; "millrace serve" can change it');
}

async function stop({ app, hub, log, onStop, afterStop }: Server): Promise<void> {
  const graceEndsAt = performance.now() + graceMs;
  const giveUp = () => {
    log.warn({}, 'stopping without the database; calls whose results are not stored will be made again');
    hub.engine?.stop();
    // Whatever waits for it fails, and so ends.
    void hub.database.close();
  };
  const overdue = hub.database.shared ? setTimeout(giveUp, stopMsMax) : undefined;
  const closed = app.close();
  for (const hook of onStop) await hook();
  await hub.stop(Math.max(0, graceEndsAt - performance.now()));
  for (const hook of afterStop) await hook();
  // The last replies are on their way by now.
  const cut = setTimeout(() => app.server.closeAllConnections(), 500);
  await closed;
  clearTimeout(cut);
  clearTimeout(overdue);
  await hub.database.close();
}
