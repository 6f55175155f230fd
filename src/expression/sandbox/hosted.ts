import { randomUUID } from 'node:crypto';
import { lanesMax } from './pool.js';
import type { Answer, Message, Outcome, RunLimits } from './protocol.js';
import { SandboxThread, sandboxBroken, timerMsMax, watchdogGraceMs } from './thread.js';

// A hosted program blocks its thread while it waits for an answer, so it has a thread to itself, apart from the pool.

const threadsMax = 16;
/** A run that has taken this long no longer keeps another thread from being started. */
const longRunMs = 100;
const idleMsMax = 30_000;

export interface HostedRun extends RunLimits {
  /** The code of a `HostedProgram`. */
  source: string;
  preludes?: string[] | undefined;
  /** JSON. Called only once a thread is free. */
  input(): string;
  /** If it throws, the program is stopped and the run rejects with that error. */
  answer(questionJson: string): Promise<Answer>;
  signal?: AbortSignal | undefined;
}

interface Turn {
  run: HostedRun;
  resolve(outcome: Outcome): void;
  reject(reason: unknown): void;
}

const seats = new Set<Seat>();
const waiting = new Set<Turn>();
let recheckIsDue = false;

/** Runs a program that may ask its caller questions and open further global scopes. */
export function runHosted(run: HostedRun): Promise<Outcome> {
  const { signal } = run;
  signal?.throwIfAborted();
  let turn: Turn;
  const outcome = new Promise<Outcome>((resolve, reject) => {
    turn = { run, resolve, reject };
    waiting.add(turn);
  });
  const abort = () => {
    turn.reject(signal?.reason);
    waiting.delete(turn);
    for (const seat of [...seats]) if (seat.turn === turn) seat.close();
  };
  signal?.addEventListener('abort', abort);
  dispatch();
  return outcome.finally(() => signal?.removeEventListener('abort', abort));
}

function dispatch(): void {
  for (const turn of waiting) {
    const seat = findSeat();
    if (!seat) break;
    waiting.delete(turn);
    seat.take(turn);
  }
  if (waiting.size === 0 || seats.size === threadsMax || recheckIsDue) return;
  recheckIsDue = true;
  setTimeout(() => {
    recheckIsDue = false;
    dispatch();
  }, longRunMs).unref();
}

function findSeat(): Seat | undefined {
  let brisk = 0;
  for (const seat of seats) {
    if (!seat.turn) return seat;
    if (!seat.isSlow()) brisk++;
  }
  if (brisk >= lanesMax || seats.size === threadsMax) return undefined;
  const seat = new Seat();
  seats.add(seat);
  return seat;
}

/** A thread and the one run that it is busy with. It holds the process open only while it has one. */
class Seat {
  turn: Turn | undefined;
  readonly #thread = new SandboxThread();
  #ready = false;
  #startedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    this.#thread.port.on('message', (message: Message) => this.#receive(message));
    this.#thread.worker.on('error', (error: Error) => this.#fail(error.message));
  }

  isSlow(): boolean {
    return this.#ready && performance.now() - this.#startedAt > longRunMs;
  }

  take(turn: Turn): void {
    this.turn = turn;
    this.#thread.port.ref();
    if (this.#ready) this.#start(turn);
  }

  close(): void {
    this.turn = undefined;
    clearTimeout(this.#timer);
    this.#thread.stop();
    seats.delete(this);
    dispatch();
  }

  #start({ run }: Turn): void {
    const { source, preludes, timeMs, memoryBytes, documentBytes } = run;
    const program = { source, preludes, hosted: true };
    const limits = { timeMs, memoryBytes, documentBytes };
    this.#startedAt = performance.now();
    this.#thread.send({ ...program, input: run.input(), clock: Date.now(), seed: randomUUID(), ...limits });
    this.#watch(timeMs);
  }

  #receive(message: Message): void {
    const { turn } = this;
    clearTimeout(this.#timer);
    if (!turn) return;
    if (message.kind === 'broken') this.#fail(message.reason);
    else if (message.kind === 'ask') void this.#answer(turn, message.json, message.leftMs);
    else if (message.kind === 'ready') {
      this.#ready = true;
      this.#start(turn);
    } else {
      turn.resolve(message.outcome);
      if (message.spent) this.close();
      else this.#rest();
    }
  }

  async #answer(turn: Turn, json: string, leftMs: number): Promise<void> {
    const answer = await turn.run.answer(json).catch((error): Answer => {
      turn.reject(error);
      return {};
    });
    if (this.turn !== turn) return;
    this.#thread.answer(answer);
    this.#watch(answer.json === undefined ? 0 : leftMs);
  }

  #watch(leftMs: number): void {
    const late: Message = { kind: 'reply', outcome: { kind: 'limit', limit: 'time' }, spent: true };
    clearTimeout(this.#timer);
    // After the main thread was busy, timers fire before messages that came in time.
    const expire = () => this.#receive(this.#thread.receive(0) ?? late);
    this.#timer = setTimeout(expire, Math.min(leftMs + watchdogGraceMs, timerMsMax));
  }

  #rest(): void {
    this.turn = undefined;
    dispatch();
    if (this.turn) return;
    this.#thread.port.unref();
    this.#timer = setTimeout(() => this.close(), idleMsMax).unref();
  }

  #fail(reason: string): void {
    this.turn?.reject(sandboxBroken(reason));
    this.close();
  }
}
