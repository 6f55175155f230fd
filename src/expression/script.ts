import type { Json } from '../value/json.js';
import type { Scope } from '../value/scope.js';
import { findReads, guardedNames, type Read } from './reads.js';
import { runBlocking } from './sandbox/blocking.js';
import { runPooled } from './sandbox/pool.js';
import { SandboxProgram } from './sandbox/program.js';
import type { RunLimits } from './sandbox/protocol.js';
import { parseScript } from './syntax.js';

export interface ScriptOptions extends RunLimits {
  /** Rejects the run with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface Script {
  readonly reads: readonly Read[];
  /** Never blocks. The time limit starts when the script does, not while it waits for a thread. */
  run(scope: Scope, options: ScriptOptions): Promise<Json | undefined>;
  /** Blocks, as an expression does. */
  evaluate(scope: Scope, limits: RunLimits): Json | undefined;
}

/** Compiles a function body for the sandbox. Throws a TemplateError for a syntax error. */
export function compileScript(body: string, salt: string): Script {
  const code = parseScript(body);
  const guarded = guardedNames(code);
  const reads = findReads(code, []).filter(({ path }) => !guarded.has(path[0] as string));
  const program = new SandboxProgram(code, reads, salt);
  return {
    reads,
    evaluate: (scope, limits) => program.result(runBlocking(program.request(scope, limits)), limits).value,
    async run(scope, options) {
      const outcome = await runPooled(() => program.request(scope, options), options.signal);
      return program.result(outcome, options).value;
    },
  };
}
