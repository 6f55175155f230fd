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
};
