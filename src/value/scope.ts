import type { Json } from './json.js';

export const scopeNames = [
  'doc',
  'input',
  'steps',
  'job',
  'item',
  'index',
  'result',
  'output',
  'batch',
  'handle',
  'callback',
  'error',
  'env',
] as const;

export type ScopeName = (typeof scopeNames)[number];

/** All that an expression can see. Time and chance come with it, so evaluating again gives the same value. */
export type Scope = { [Name in ScopeName]?: Json | undefined } & {
  /** What `Date.now()` gives. */
  clock: number;
  /** Decides what `Math.random()` gives. */
  seed: string;
  /** The input of the step at hand, where the plan has it recorded. */
  given?: Json | undefined;
  /** By step, across all branches, in the order begun. These move on, so what is made from them must be recorded. */
  traces?: ReadonlyMap<string, Readonly<Trace>> | undefined;
};

/** The latest task of a step whose input is recorded. */
export interface Trace {
  /** Its id within the job. */
  task: string;
  /** Which of the job's events began it. */
  ordinal: number;
  state: 'open' | 'completed' | 'failed' | 'tolerated' | 'abandoned';
  input: Json;
  /** Until it has ended, its progress. */
  output?: Json | undefined;
  error?: { code: string; message: string } | undefined;
  index: number | undefined;
  /** The attempts before it, those before a person's retry included. */
  retries: number;
  /** When the step's first attempt was scheduled. */
  firstAt: number;
  scheduledAt: number;
  /** While it is on a queue: from when it may be claimed. */
  dueAt?: number | undefined;
  startedAt?: number | undefined;
  endedAt?: number | undefined;
  worker?: string | undefined;
  claims: number;
  /** Of a loop: the last output of each turn before the present one. */
  turns?: Json[] | undefined;
}
