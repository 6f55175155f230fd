// A process that reads files for its parent, one at a time. A thread would not do: only its heap can be limited,
// and a file that unpacks without end fills buffers.

import { createRequire } from 'node:module';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { excerpt } from '../../value/excerpt.js';
import { Fault, messageOf } from '../../value/fault.js';
import type { Answer, Order, Reading } from './protocol.js';
import { readers } from './readers.js';

const watchEveryMs = 20;

if (isMainThread) serve();
else watch(workerData);

function serve(): void {
  const memoryMax = new Float64Array(new SharedArrayBuffer(8)).fill(Number.POSITIVE_INFINITY);
  new Worker(createRequire(import.meta.url).resolve('#dist/steps/extract/reader.js'), {
    workerData: memoryMax,
  }).unref();
  // Ctrl-C reaches the whole process group, and the parent lets the calls in flight finish.
  process.on('SIGINT', () => {}).on('SIGTERM', () => {});
  // PDF.js also rejects promises that nobody waits for, with errors that it reports properly elsewhere.
  process.on('unhandledRejection', () => {});
  process.on('message', async (order: Order) => {
    memoryMax[0] = order.memoryBytes;
    const answer: Answer = { ...(await read(order)), rss: process.memoryUsage.rss() };
    process.send?.(answer);
  });
}

/** On a thread of its own, as a parser may never yield. */
function watch(memoryMax: Float64Array): void {
  const parent = process.ppid;
  setInterval(() => {
    if (process.memoryUsage.rss() > (memoryMax[0] as number) || !isAlive(parent)) process.kill(process.pid, 'SIGKILL');
  }, watchEveryMs);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function read(order: Order): Promise<Reading> {
  const pages: string[] = [];
  let characters = 0;
  try {
    for await (const page of readers[order.kind](order)) {
      // A page has a cost of its own, even an empty one.
      characters += page.length + 32;
      if (characters > order.charactersMax)
        throw new Fault('limit.documentSize', 'the text is too long for a document (limits.documentSize)');
      pages.push(page.trim());
    }
    return { pages };
  } catch (error) {
    if (error instanceof Fault) return { code: error.code, message: error.message };
    if ((error as Error).name === 'PasswordException')
      return { code: 'extract.encrypted', message: 'the PDF needs a password' };
    const reason = excerpt(messageOf(error), 200);
    return { code: 'extract.damaged', message: `the ${order.kind.toUpperCase()} file is damaged (${reason})` };
  }
}
