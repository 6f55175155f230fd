import type { MessagePort } from 'node:worker_threads';
import type { Path } from '../../value/path.js';

export interface RunLimits {
  timeMs: number;
  memoryBytes: number;
  /** Bounds the result, as JSON. */
  documentBytes: number;
}

export interface Request extends RunLimits {
  /** A function expression, called with no arguments. */
  source: string;
  /** The JSON of an `Input`. */
  input: string;
  clock: number;
  seed: string;
  /** `source` is a `HostedProgram`, `input` is the JSON that it takes, and its clock runs. */
  hosted?: boolean | undefined;
  /** JSON for a hosted program's `anticipate`, in order. Any of them from some place on may be passed over. */
  preludes?: string[] | undefined;
}

/** What a hosted program can do beyond computing. */
export interface Host {
  /** Blocks until the caller answers. */
  ask(question: unknown): unknown;
  /** A new global scope, as a function that runs code in it and gives the value of the last statement. */
  openScope(): (code: string, name: string) => unknown;
}

/** The outer function runs once, and each run starts from the state that it left. It must ask nothing. */
export type HostedProgram = (host: Host) => {
  run(input: unknown): unknown;
  /**
   * Does work that runs with the same preludes would each begin with, so that they can start from the state it leaves.
   * That state is discarded if it gives false, throws, asks, or reads the clock or chance.
   */
  anticipate(prelude: unknown): boolean;
};

/** To an `ask` message. Without `json`, the run is to stop. */
export interface Answer {
  json?: string | undefined;
  /** The wait does not count toward the time limit. */
  untimed?: boolean | undefined;
}

/** The scope, with the corrections that plain JSON cannot carry. */
export interface Input<Variables = Record<string, unknown>> {
  variables: Variables;
  longIntegers: [path: Path, digits: string][];
  /** Absent members that the object would otherwise inherit, such as `doc.constructor`. */
  absent: Path[];
}

export interface Thrown {
  kind: 'thrown';
  name: string;
  message: string;
  stack: string;
}

export type Outcome =
  | { kind: 'value'; json?: string; hole?: Path }
  | { kind: 'notJson'; what: string }
  | { kind: 'limit'; limit: 'time' | 'memory' | 'stack' | 'nesting' | 'size' }
  | Thrown;

export type Message =
  | { kind: 'ready' }
  | { kind: 'broken'; reason: string }
  | { kind: 'ask'; json: string; leftMs: number }
  /** `spent`: the thread is damaged or holds much memory, answers nothing more, and must be replaced. */
  | { kind: 'reply'; outcome: Outcome; spent: boolean };

export interface ThreadData {
  port: MessagePort;
  /** Counts the messages sent, so that a blocked caller can wait for the next. */
  sent: Int32Array;
  /** The same for answers, which the thread waits for. */
  answered: Int32Array;
}
