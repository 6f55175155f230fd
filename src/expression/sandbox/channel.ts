import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';

// A port with a shared count of its messages, so that the other end can wait for one without an event loop.

export function sendCounted(port: MessagePort, count: Int32Array, message: unknown): void {
  port.postMessage(message);
  Atomics.add(count, 0, 1);
  Atomics.notify(count, 0);
}

export function receiveCounted<Message>(port: MessagePort, count: Int32Array, waitMs: number): Message | undefined {
  const deadline = performance.now() + waitMs;
  for (;;) {
    const seen = Atomics.load(count, 0);
    const received = receiveMessageOnPort(port);
    const leftMs = deadline - performance.now();
    if (received || leftMs <= 0) return received?.message;
    Atomics.wait(count, 0, seen, leftMs);
  }
}
