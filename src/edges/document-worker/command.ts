import { Console } from 'node:console';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { parseDuration } from '../../value/duration.js';
import { Fault, messageOf } from '../../value/fault.js';
import { stringify } from '../../value/stringify.js';
import { UsageError } from '../../value/usage-error.js';
import { createHost, type HostOptions } from './host/host.js';
import { serveHttp } from './host/http.js';
import { serveQueue } from './host/queue.js';
import { checkDocumentFile, parseMessage } from './read.js';
import { asWorker, type DocumentWorker, isTransient } from './worker.js';

export interface Flags {
  storage?: string;
  allow?: string[];
  env?: string[];
  scriptTimeout?: string;
  check?: boolean;
  port?: string;
  host?: string;
  amqp?: string;
  queue?: string;
  outputQueue?: string;
  failureQueue?: string;
}

type Say = (text: string) => void;

/** Gives the exit code. `say` writes a line to standard error. */
export async function documentWorkerCommand(module: string | undefined, flags: Flags, say: Say): Promise<number> {
  if (flags.check) return check(await readInput(), say);
  // Standard output is for the response alone, whatever the worker logs.
  globalThis.console = new Console(process.stderr);
  const worker = module === undefined ? {} : await loadWorker(module);
  const options = optionsOf(flags);
  if (flags.port !== undefined) {
    const port = Number(flags.port);
    if (!/^\d+$/.test(flags.port) || port > 65_535) throw new UsageError('--port must be a number from 0 to 65535');
    const server = await serveHttp(worker, { ...options, host: flags.host, port });
    say(`answering at ${server.url}`);
    return untilStopped(server);
  }
  if (flags.amqp !== undefined) {
    const { amqp: url, queue, outputQueue, failureQueue } = flags;
    const onTrouble = ({ message }: Error) => say(message);
    const server = await serveQueue(worker, { ...options, url, queue, outputQueue, failureQueue, onTrouble });
    say(`taking tasks from ${server.queue}`);
    return untilStopped(server);
  }
  try {
    const answer = await createHost(worker, options).answer(await readInput());
    if (answer.queue !== undefined)
      say(`the reply is for ${answer.queue === null ? 'no queue' : `queue ${answer.queue}`}`);
    if (answer.status === 'RESULT_SUCCESS') process.stdout.write(`${stringify(answer.response)}\n`);
    else say(`${answer.status}: ${answer.text}`);
    return { RESULT_SUCCESS: 0, RESULT_EXCEPTION: 1, INVALID_TASK: 2 }[answer.status];
  } catch (error) {
    if (!isTransient(error)) throw error;
    say(`no answer for now, so try again: ${error.message}`);
    return 1;
  }
}

function readInput(): Promise<Buffer> {
  if (process.stdin.isTTY) throw new UsageError('pipe a request in: millrace document-worker [MODULE] < request.json');
  return buffer(process.stdin);
}

function check(file: Buffer, say: Say): number {
  try {
    checkDocumentFile(parseMessage(file));
    return 0;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    say(error.message);
    return 2;
  }
}

async function loadWorker(reference: string): Promise<DocumentWorker> {
  const [, file = reference, name] = /^(.*)#([^#/]+)$/.exec(reference) ?? [];
  const exports = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new UsageError(`cannot load ${file}: ${messageOf(error)}`);
  });
  const worker = name === undefined ? (asWorker(exports.default) ?? asWorker(exports)) : asWorker(exports[name]);
  if (!worker) throw new UsageError(`${reference} exports neither a worker nor a processDocument function`);
  return worker;
}

function optionsOf({ storage, allow, env = [], scriptTimeout }: Flags): HostOptions {
  const scriptTimeoutMs = scriptTimeout === undefined ? undefined : parseDuration(scriptTimeout);
  if (scriptTimeout !== undefined && !scriptTimeoutMs)
    throw new UsageError('--script-timeout must be a time above zero with its unit, such as 250ms or 30s');
  const listed = Object.entries(process.env).filter(([name]) => env.includes(name));
  return { storage, allow, scriptTimeoutMs, env: Object.fromEntries(listed) as Record<string, string> };
}

async function untilStopped(server: { close(): Promise<void> }): Promise<number> {
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await server.close();
  return 0;
}
