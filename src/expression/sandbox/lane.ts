import type { Message, Outcome, Request } from './protocol.js';
import { SandboxThread, sandboxBroken, timerMsMax, watchdogGraceMs } from './thread.js';

export interface Job {
  request(): Request;
  resolve(outcome: Outcome): void;
  reject(reason: unknown): void;
  /** The time limit of the request that was sent. */
  timeMs: number;
  abandoned: boolean;
}

/** A thread and the jobs sent to it, which it runs in order. It holds the process open only while it has some. */
export class Lane {
  private readonly thread = new SandboxThread();
  private readonly jobs: Job[] = [];
  private state: 'starting' | 'ready' | 'closed' = 'starting';
  private watchdog: NodeJS.Timeout | undefined;

  constructor(
    private readonly onRoom: () => void,
    private readonly onClosed: (unstarted: Job[]) => void,
  ) {
    this.thread.port.on('message', (message: Message) => this.receive(message)).unref();
    this.thread.worker.on('error', (error: Error) => this.fail(error.message));
  }

  get load(): number {
    return this.jobs.length;
  }

  add(job: Job): void {
    const request = job.request();
    job.timeMs = request.timeMs;
    this.thread.send(request);
    if (this.jobs.push(job) === 1) this.watch();
  }

  /** Stops spending time on a job whose caller has gone. */
  abandon(job: Job): void {
    job.abandoned = true;
    if (this.jobs[0] === job) this.watch();
  }

  private receive(message: Message): void {
    if (this.state === 'closed') return;
    if (message.kind === 'broken') {
      this.fail(message.reason);
      return;
    }
    this.state = 'ready';
    if (message.kind === 'reply') this.jobs.shift()?.resolve(message.outcome);
    if (message.kind === 'reply' && message.spent) {
      this.close();
      return;
    }
    this.watch();
    this.onRoom();
  }

  /** Times the first job, which is the one that is running. */
  private watch(): void {
    clearTimeout(this.watchdog);
    const [running] = this.jobs;
    if (running) this.thread.port.ref();
    else this.thread.port.unref();
    if (!running || this.state !== 'ready') return;
    // An abandoned job gets the grace too, since most end sooner than a new thread would start.
    const waitMs = (running.abandoned ? 0 : running.timeMs) + watchdogGraceMs;
    this.watchdog = setTimeout(() => this.expire(), Math.min(waitMs, timerMsMax));
  }

  private expire(): void {
    // After the main thread was busy, timers fire before messages that came in time.
    const message = this.thread.receive(0);
    this.receive(message ?? { kind: 'reply', outcome: { kind: 'limit', limit: 'time' }, spent: true });
  }

  private fail(reason: string): void {
    if (this.state === 'closed') return;
    for (const job of this.jobs.splice(0)) job.reject(sandboxBroken(reason));
    this.close();
  }

  private close(): void {
    this.state = 'closed';
    clearTimeout(this.watchdog);
    this.thread.stop();
    this.onClosed(this.jobs.splice(0).filter((job) => !job.abandoned));
  }
}
