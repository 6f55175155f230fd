import type { Path } from '../../../value/path.js';
import type { Host, HostedProgram, Input, Outcome } from '../protocol.js';
import type { Writer } from './writer.js';

/** The thread's functions. Text crosses as JSON. */
export interface Bridge {
  ask(json: string): string;
  openScope(): number;
  evaluate(scope: number, codeAndNameJson: string): unknown;
}

/** Sets up the globals, and gives what the thread calls. Runs inside QuickJS, so it can import nothing. */
export function createRunner(scopeNames: readonly string[], write: Writer, setUpSource: string, bridge: Bridge) {
  const { parse, stringify } = JSON;
  const globals = globalThis as Record<string, unknown>;
  const messageLengthMax = 2000;
  type Program = (input?: unknown) => unknown;
  let program: Program;
  let anticipate: (prelude: unknown) => boolean;
  let seed = '';
  let state: Uint32Array | undefined;

  // Globals rather than parameters, so that a script may declare a `result` or `item` of its own.
  for (const name of scopeNames) globals[name] = undefined;
  const random = () => ((nextWord() >>> 5) * 2 ** 26 + (nextWord() >>> 6)) / 2 ** 53;

  /** Marsaglia's xorshift128. */
  function nextWord(): number {
    state ??= Uint32Array.from([0, 8, 16, 24], (at) => Number.parseInt(seed.slice(at, at + 8), 16));
    const [oldest = 0, , , newest = 0] = state;
    const mixed = oldest ^ (oldest << 11);
    state.copyWithin(0, 1);
    state[3] = newest ^ (newest >>> 19) ^ mixed ^ (mixed >>> 8);
    return state[3];
  }

  function load({ variables, longIntegers, absent }: Input): void {
    const parentOf = (path: Path) =>
      path.slice(0, -1).reduce((parent, key) => parent[key] as typeof variables, variables);
    for (const [path, digits] of longIntegers) parentOf(path)[path.at(-1) as string] = BigInt(digits);
    for (const path of absent) {
      const parent = parentOf(path);
      const mask = { [path.at(-1) as string]: { value: undefined, writable: true } };
      Object.setPrototypeOf(parent, Object.create(Object.getPrototypeOf(parent), mask));
    }
    Object.assign(globals, variables);
  }

  function describe(error: unknown): Outcome {
    if (!(error instanceof Error)) {
      const text = typeof error === 'object' && error !== null ? JSON.stringify(error) : String(error);
      return { kind: 'thrown', name: 'Error', message: text.slice(0, messageLengthMax), stack: '' };
    }
    const [name, message, stack] = [`${error.name}`, `${error.message}`, `${error.stack}`];
    if (name !== 'Error' && message === 'stack overflow') return { kind: 'limit', limit: 'stack' };
    if (name !== 'Error' && /^(?:out of memory|string too long|invalid string length)/.test(message)) {
      return { kind: 'limit', limit: 'memory' };
    }
    return { kind: 'thrown', name, message: message.slice(0, messageLengthMax), stack };
  }

  function setUp(evaluate: (code: string, name: string) => unknown): void {
    (evaluate(setUpSource, 'sandbox') as (random: () => number) => void)(random);
  }

  const host: Host = {
    ask: (question) => parse(bridge.ask(stringify(question))),
    openScope() {
      const scope = bridge.openScope();
      const evaluate = (code: string, name: string) => bridge.evaluate(scope, stringify([code, name]));
      setUp(evaluate);
      return evaluate;
    },
  };
  const evaluateHere = globals.eval as (source: string) => unknown;
  setUp(evaluateHere);

  return {
    compile(sourceJson: string): void {
      try {
        const [source, hosted] = parse(sourceJson);
        if (hosted) ({ run: program, anticipate } = (evaluateHere(source) as HostedProgram)(host));
        else program = evaluateHere(source) as Program;
      } catch (error) {
        program = () => {
          throw error;
        };
      }
    },
    execute(inputJson: string, seedHex: string, lengthMax: string): string {
      seed = seedHex;
      try {
        load(parse(inputJson));
        const { outcome, json } = write(program(), Number(lengthMax));
        return `${stringify(outcome)}\n${json}`;
      } catch (error) {
        return `${stringify(describe(error))}\n`;
      }
    },
    /** Gives "kept" if the state that it leaves would be the same for any run. */
    executePrelude(preludeJson: string): string {
      return anticipate(parse(preludeJson)) && state === undefined ? 'kept' : '';
    },
    executeHosted(inputJson: string, seedHex: string): string {
      seed = seedHex;
      try {
        return `{"kind":"value"}\n${stringify(program(parse(inputJson))) ?? ''}`;
      } catch (error) {
        return `${stringify(describe(error))}\n`;
      }
    },
  };
}
