import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { formatDuration } from '../../value/duration.js';
import { formatBytes } from '../../value/limits.js';
import type { Answer, Order, Reading } from './protocol.js';

const readersMax = Math.min(availableParallelism(), 8);
const idleMs = 5000;

/** Reader processes that wait for an order, each with the timer that ends it. */
const idle = new Map<ChildProcess, NodeJS.Timeout>();
const waiting: (() => void)[] = [];
let busy = 0;

/** Has a file read in another process. The order is made, and its time counted, only once a reader is free. */
export async function readApart(order: () => Promise<Order>, timeMs: number, signal: AbortSignal): Promise<Reading> {
  if (busy < readersMax) busy++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    signal.throwIfAborted();
    const made = await order();
    signal.throwIfAborted();
    return await askReader(made, timeMs, signal);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else busy--;
  }
}

function askReader(order: Order, timeMs: number, signal: AbortSignal): Promise<Reading> {
  const reader = takeReader();
  return new Promise((resolve) => {
    const end = (reading: Reading, reusable = false) => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onLate);
      reader.off('message', onAnswer).off('exit', onExit).off('error', onError);
      if (reusable) idle.set(reader, setTimeout(() => retire(reader), idleMs).unref());
      else retire(reader);
      resolve(reading);
    };
    // Memory that one file left behind must not count against the next.
    const onAnswer = ({ rss, ...reading }: Answer) => end(reading, rss < order.memoryBytes / 2);
    const onLate = () =>
      end({ code: 'timeout', message: `timed out: the file was not read within ${formatDuration(timeMs)}` });
    const onError = ({ message }: Error) => end({ code: 'extract.reader', message: `the reader failed (${message})` });
    const onExit = (status: number | null, by: NodeJS.Signals | null) => {
      if (by !== 'SIGKILL' && by !== 'SIGABRT') return onError(new Error(`it ended with ${by ?? status}`));
      const message = `reading the file takes more than ${formatBytes(order.memoryBytes)} of memory (maxMemory)`;
      end({ code: 'limit.memory', message });
    };
    // This timer is also what keeps the process open meanwhile.
    const timer = setTimeout(onLate, Math.min(timeMs, 2 ** 31 - 1));
    signal.addEventListener('abort', onLate);
    reader.on('message', onAnswer).on('exit', onExit).on('error', onError);
    // If it dies while the order is on its way, its exit says why.
    reader.send?.(order, () => {});
  });
}

function takeReader(): ChildProcess {
  for (const [reader, timer] of idle) {
    idle.delete(reader);
    clearTimeout(timer);
    if (reader.connected) return reader;
  }
  // Always the built file, because Node.js 20 cannot run the TypeScript that tests import.
  const file = createRequire(import.meta.url).resolve('#dist/steps/extract/reader.js');
  // It parses strangers' files, so it gets none of the environment's secrets.
  const reader = fork(file, {
    execArgv: [],
    env: {},
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  reader.on('error', () => {}).unref();
  reader.channel?.unref();
  return reader;
}

function retire(reader: ChildProcess): void {
  idle.delete(reader);
  reader.kill('SIGKILL');
}
