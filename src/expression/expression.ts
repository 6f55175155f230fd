import type { Json } from '../value/json.js';
import type { Limits } from '../value/limits.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import { undefinedAt } from './faults.js';
import { compileNative } from './native/evaluator.js';
import { findReads } from './reads.js';
import { runBlocking } from './sandbox/blocking.js';
import { SandboxProgram } from './sandbox/program.js';
import type { Code } from './syntax.js';

export interface TemplateOptions {
  limits: Pick<Limits, 'expressionMs' | 'expressionMemoryBytes' | 'documentBytes'>;
  /**
   * What becomes of undefined. `error`: always a Fault. `omit`: a member is left out and an element is null.
   * `allow`: as `omit`, and the whole may be undefined too. Spliced into text, it is always a Fault.
   */
  missing: 'error' | 'omit' | 'allow';
  /** Sets this template's `Math.random()` apart from that of others given the same scope. */
  salt: string;
}

/** Where an expression lies: in which string of the template, and as which piece of it. */
interface Place {
  at: Path;
  index: number;
}

/** One `${...}`: evaluated natively where that is possible, else in the sandbox. */
export function compileExpression(code: Code, place: Place, required: boolean, options: TemplateOptions) {
  const { expressionMs: timeMs, expressionMemoryBytes: memoryBytes, documentBytes } = options.limits;
  const limits = { timeMs, memoryBytes, documentBytes };
  const reads = findReads(code, place.at);
  const native = compileNative(code, limits);
  let program: SandboxProgram | undefined;

  function sandboxed(scope: Scope) {
    program ??= new SandboxProgram(code, reads, JSON.stringify([options.salt, place.at, place.index]));
    return program.result(runBlocking(program.request(scope, limits)), limits);
  }

  function evaluate(scope: Scope): Json | undefined {
    const { value, hole } = native(scope) ?? sandboxed(scope);
    if (value === undefined && required) throw undefinedAt(code, []);
    if (hole !== undefined && options.missing === 'error') throw undefinedAt(code, hole);
    return value;
  }

  return { reads, constant: false, evaluate };
}
