import { Fault } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import { tooDeep, tooLarge } from '../../value/limits.js';
import { fromPlain } from '../../value/plain.js';
import type { Scope } from '../../value/scope.js';
import { stringify } from '../../value/stringify.js';
import type { Result } from '../result.js';
import type { RunLimits } from '../sandbox/protocol.js';
import type { Code } from '../syntax.js';
import { staticPath } from '../tree.js';
import { compileNode } from './compile.js';
import type { Evaluate, Frame } from './frame.js';
import { measure } from './measure.js';

const workPerMs = 50_000;
const bytesPerWork = 8;
/** As JSON, a character takes at most `\u0000`, and a value at most a double's digits and its punctuation. */
const characterBytesMax = 6;
const valueBytesMax = 30;

/** Evaluates an expression without the sandbox. The function gives undefined when it cannot. */
export function compileNative(code: Code, limits: RunLimits): (scope: Scope) => Result | undefined {
  let evaluate: Evaluate;
  try {
    evaluate = compileNode(code.tree, { code, locals: [] });
  } catch {
    return () => undefined;
  }
  const work = Math.min(limits.timeMs * workPerMs, limits.memoryBytes / bytesPerWork);
  // What a path reads was checked when it entered the scope.
  const isPath = staticPath(code.tree) !== undefined;
  return (scope) => {
    const frame: Frame = { scope, locals: [], work };
    try {
      const value = evaluate(frame);
      return isPath ? { value: value as Json | undefined } : check(frame, value, limits.documentBytes);
    } catch (error) {
      if (error instanceof Fault) throw error;
      // Besides `bail`, a built-in may have thrown. The sandbox words that error.
      return undefined;
    }
  };
}

function check(frame: Frame, made: unknown, bytesMax: number): Result {
  const size = measure(frame, made);
  if (size.tooDeep) throw tooDeep();
  const value = size.hole ? fromPlain(made) : (made as Json | undefined);
  const mayBeTooLarge = size.characters * characterBytesMax + size.values * valueBytesMax > bytesMax;
  if (mayBeTooLarge && (size.characters > bytesMax || Buffer.byteLength(stringify(value ?? null)) > bytesMax)) {
    throw tooLarge('document', bytesMax);
  }
  return { value, hole: size.hole };
}
