// The sandbox thread's entry point.
import { workerData } from 'node:worker_threads';
import { messageOf } from '../../value/fault.js';
import type { Message, Request, ThreadData } from './protocol.js';

const { port, sent }: ThreadData = workerData;

function send(message: Message): void {
  port.postMessage(message);
  Atomics.add(sent, 0, 1);
  Atomics.notify(sent, 0);
}

try {
  // Imported here so that a failure to load reaches a caller that is blocked and sees no events.
  const { openRealm } = await import('./realm.js');
  const run = await openRealm();
  let spent = false;
  port.on('message', (request: Request) => {
    if (spent) return;
    const reply = run(request);
    spent = reply.spent;
    send({ kind: 'reply', ...reply });
  });
  send({ kind: 'ready' });
} catch (error) {
  send({ kind: 'broken', reason: messageOf(error) });
}
