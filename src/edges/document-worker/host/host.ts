import { AddressGuard } from '../../../http/guard.js';
import { Fault } from '../../../value/fault.js';
import type { Json } from '../../../value/json.js';
import { defaultLimits } from '../../../value/limits.js';
import { fromPlain } from '../../../value/plain.js';
import { parseMessage } from '../read.js';
import type { Answer } from '../response.js';
import { ScriptUrls } from '../scripts/urls.js';
import { Storage, stockFolder } from '../storage.js';
import { answerTask, type Runtime, scriptMsDefault, type TaskOptions } from '../task.js';
import { asWorker, type DocumentWorker, type ProcessDocument } from '../worker.js';

const urlKeepMs = 30 * 60_000;

export interface HostOptions {
  /** The workers' shared folder. Default: `CAF_WORKER_DATASTORE_PATH`. */
  storage?: string | undefined;
  /** Private addresses that a script's URL may lead to, as `host:port` or CIDR. */
  allow?: string[] | undefined;
  /** All that `System.getenv` gives scripts. */
  env?: Record<string, string> | undefined;
  /** For all the scripts of one task, the worker's own time aside. Default: 10 s. */
  scriptTimeoutMs?: number | undefined;
  /** Default: 256 MB. */
  scriptMemoryBytes?: number | undefined;
}

export type AnyWorker = DocumentWorker | ProcessDocument;

export function runtimeOf(worker: AnyWorker, options: HostOptions): Runtime {
  const { storage = stockFolder(), env = {}, scriptTimeoutMs: timeMs = scriptMsDefault } = options;
  const { scriptMemoryBytes: memoryBytes = defaultLimits.scriptMemoryBytes } = options;
  return {
    worker: asWorker(worker) ?? (worker as DocumentWorker),
    storage: new Storage(storage),
    urls: new ScriptUrls(new AddressGuard(options.allow), urlKeepMs),
    limits: { timeMs, memoryBytes, documentBytes: defaultLimits.documentBytes },
    env,
  };
}

export interface Host {
  /** Takes a request, or the bytes of its JSON. Rejects with a `TransientError` where it should be tried again. */
  answer(request: object, options?: Pick<TaskOptions, 'form' | 'signal'>): Promise<Answer>;
}

/** A worker that answers requests in this process. */
export function createHost(worker: AnyWorker = {}, options: HostOptions = {}): Host {
  const runtime = runtimeOf(worker, options);
  return {
    answer: (request, taskOptions) =>
      answerRead(runtime, () => ({
        ...taskOptions,
        request: request instanceof Uint8Array ? parseMessage(request) : (fromPlain(request) ?? null),
      })),
  };
}

/** A request that cannot be read is an invalid task like any other. */
export async function answerRead(runtime: Runtime, read: () => TaskOptions & { request: Json }): Promise<Answer> {
  let task: ReturnType<typeof read>;
  try {
    task = read();
  } catch (error) {
    if (error instanceof Fault) return { status: 'INVALID_TASK', text: error.message };
    throw error;
  }
  return answerTask(runtime, task.request, task);
}
