// The sandbox thread's entry point.
import { workerData } from 'node:worker_threads';
import { messageOf } from '../../value/fault.js';
import { receiveCounted, sendCounted } from './channel.js';
import type { Answer, Message, Request, ThreadData } from './protocol.js';

const { port, sent, answered }: ThreadData = workerData;

function send(message: Message): void {
  sendCounted(port, sent, message);
}

function ask(json: string, leftMs: number): Answer {
  send({ kind: 'ask', json, leftMs });
  return receiveCounted(port, answered, Number.POSITIVE_INFINITY) as Answer;
}

try {
  // Imported here so that a failure to load reaches a caller that is blocked and sees no events.
  const { openRealm } = await import('./realm.js');
  const run = await openRealm(ask);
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
