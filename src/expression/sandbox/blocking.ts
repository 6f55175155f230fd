import type { Outcome, Request } from './protocol.js';
import { SandboxThread, sandboxBroken, watchdogGraceMs } from './thread.js';

const startMsMax = 60_000;

/** One thread serves the whole process: callers block, so they never overlap, and it keeps nothing of theirs. */
let thread: SandboxThread | undefined;

export function runBlocking(request: Request): Outcome {
  thread ??= start();
  thread.send(request);
  const message = thread.receive(request.timeMs + watchdogGraceMs);
  if (message?.kind !== 'reply' || message.spent) {
    thread.stop();
    thread = undefined;
  }
  return message?.kind === 'reply' ? message.outcome : { kind: 'limit', limit: 'time' };
}

function start(): SandboxThread {
  const started = new SandboxThread();
  const message = started.receive(startMsMax);
  if (message?.kind === 'ready') return started;
  started.stop();
  throw sandboxBroken(message?.kind === 'broken' ? message.reason : 'its thread did not start');
}
