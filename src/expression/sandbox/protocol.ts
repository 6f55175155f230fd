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
  /** `spent`: the thread is damaged or holds much memory, answers nothing more, and must be replaced. */
  | { kind: 'reply'; outcome: Outcome; spent: boolean };

export interface ThreadData {
  port: MessagePort;
  /** Counts the messages sent, so that a blocked caller can wait for the next. */
  sent: Int32Array;
}
