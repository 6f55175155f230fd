import { createRequire } from 'node:module';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { receiveCounted, sendCounted } from './channel.js';
import type { Answer, Message, Request, ThreadData } from './protocol.js';

/** The sandbox stops itself at the time limit. This long after it, it is stuck in a built-in and is killed. */
export const watchdogGraceMs = 250;
export const timerMsMax = 2 ** 31 - 1;
/** Roomy enough that QuickJS reaches its own stack limit first. */
const stackSizeMb = 64;

/** The caller's end of a thread that runs the sandbox. It does not hold the process open. */
export class SandboxThread {
  readonly worker: Worker;
  readonly port: MessagePort;
  private readonly sent = new Int32Array(new SharedArrayBuffer(4));
  private readonly answered = new Int32Array(new SharedArrayBuffer(4));

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const workerData: ThreadData = { port: port2, sent: this.sent, answered: this.answered };
    // Always the built file, because Node.js 20 cannot run the TypeScript that tests import.
    const file = createRequire(import.meta.url).resolve('#dist/expression/sandbox/worker.js');
    this.port = port1;
    this.worker = new Worker(file, {
      workerData,
      transferList: [port2],
      // Neither the parent's flags nor its NODE_OPTIONS apply.
      execArgv: [],
      env: {},
      resourceLimits: { stackSizeMb },
    });
    // A dead thread shows as a missing reply, and must not take the process with it.
    this.worker.on('error', () => {});
    this.worker.unref();
  }

  send(request: Request): void {
    this.port.postMessage(request);
  }

  /** The next message, blocking for at most this long. */
  receive(waitMs: number): Message | undefined {
    return receiveCounted(this.port, this.sent, waitMs);
  }

  answer(answer: Answer): void {
    sendCounted(this.port, this.answered, answer);
  }

  stop(): void {
    this.port.close();
    void this.worker.terminate();
  }
}

/** Not a Fault, because no document is to blame. */
export function sandboxBroken(reason: string): Error {
  return new Error(`the JavaScript sandbox failed: ${reason}`);
}
