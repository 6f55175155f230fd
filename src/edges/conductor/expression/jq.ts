import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { Fault } from '../../../value/fault.js';
import type { Json } from '../../../value/json.js';
import { parse } from '../../../value/parse.js';
import { stringify } from '../../../value/stringify.js';
import { scriptMsMax } from './script.js';
import { payloadBytesMax, tooLarge } from './template.js';

export type JqRequest = { program: string; input: string };
export type JqReply = { output: string } | { error: string };

/** jq cannot be interrupted, so it runs on threads that can be ended. Callers bound how many. */
const idle: Worker[] = [];

/** Every value that a program gives. Throws a Fault. */
export async function runJq(program: string, input: Json): Promise<Json[]> {
  const worker = idle.pop() ?? (await start());
  let reply: JqReply;
  try {
    worker.postMessage({ program, input: stringify(input) } satisfies JqRequest);
    [reply] = await once(worker, 'message', { signal: AbortSignal.timeout(scriptMsMax) });
  } catch {
    void worker.terminate();
    throw new Fault('jq', `the jq program was stopped: it may take ${scriptMsMax / 1000} s and 256 MB`);
  }
  idle.push(worker);
  if ('error' in reply) throw new Fault('jq', reply.error);
  if (reply.output.length > payloadBytesMax) throw tooLarge();
  try {
    return reply.output.split('\n').flatMap((line) => (line === '' ? [] : [parse(line)]));
  } catch (error) {
    throw error instanceof SyntaxError ? new Fault('jq', 'the jq program gave something that is not JSON') : error;
  }
}

async function start(): Promise<Worker> {
  const file = createRequire(import.meta.url).resolve('#dist/edges/conductor/expression/jq-thread.js');
  const worker = new Worker(file, { execArgv: [], env: {}, resourceLimits: { maxOldGenerationSizeMb: 256 } });
  // A dead thread shows as a missing reply, and must not take the process with it.
  worker.on('error', () => {});
  await once(worker, 'message');
  worker.unref();
  return worker;
}
