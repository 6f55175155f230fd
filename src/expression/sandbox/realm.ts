import { createHash, randomUUID } from 'node:crypto';
import loadModule from '@jitl/quickjs-wasmfile-release-sync/emscripten-module';
import { QuickJSFFI } from '@jitl/quickjs-wasmfile-release-sync/ffi';
import {
  type EmscriptenModuleLoader,
  newQuickJSWASMModuleFromVariant,
  type QuickJSContext,
  type QuickJSEmscriptenModule,
  type QuickJSHandle,
} from 'quickjs-emscripten-core';
import { messageOf } from '../../value/fault.js';
import { nestingMax } from '../../value/limits.js';
import { scopeNames } from '../../value/scope.js';
import { installGlobals } from './guest/globals.js';
import { installExactJson } from './guest/json.js';
import { createRunner } from './guest/runner.js';
import { createWriter } from './guest/writer.js';
import { Heap, type Snapshot } from './heap.js';
import type { Answer, Outcome, Request } from './protocol.js';
import { Scopes } from './scopes.js';

const stackBytes = 1024 * 1024;
const programsMax = 100;
/** Each run copies its snapshot back, and a thread keeps many. */
const preludeSnapshotBytesMax = 2 * 1024 * 1024;
/** The part of a run's time limit that a prelude may take. */
const preludeTimeShare = 1 / 30;
/** Memory never shrinks, so a thread that has grown past this is replaced. */
const keptBytesMax = 96 * 1024 * 1024;

interface Program {
  snapshot: Snapshot;
  /** Those that it opened before the snapshot. */
  scopes: readonly QuickJSContext[];
}

/** Gives the value for a key, of which only those used most recently are kept. */
function recent<Value>(known: Map<string, Value>, key: string, make: () => Value): Value {
  const value = known.get(key) ?? make();
  // Moved to the end, so that the first is the least recently used.
  known.delete(key);
  if (known.size === programsMax) known.delete(known.keys().next().value as string);
  known.set(key, value);
  return value;
}

/**
 * Starts QuickJS in this thread, which must do nothing else. Every run begins by copying back the memory as it was
 * just after its source was compiled. So no run sees a trace of another, and no handle ever needs freeing.
 */
export async function openRealm(
  ask: (json: string, leftMs: number) => Answer,
): Promise<(request: Request) => { outcome: Outcome; spent: boolean }> {
  const heap = new Heap();
  const context = await openContext(heap);
  const scopes = new Scopes(context.runtime);
  let clock = () => 0;
  let deadline = Number.POSITIVE_INFINITY;
  let mayAsk = true;
  // QuickJS asks this thread's Date for the time and the time zone.
  Date.now = () => clock();
  Date.prototype.getTimezoneOffset = () => 0;
  context.runtime.setMaxStackSize(stackBytes);
  context.runtime.setInterruptHandler(() => heap.exhausted || performance.now() > deadline);

  const evalCode = (code: string) => context.evalCode(code, 'sandbox', { type: 'global' }).unwrap();
  const bridge = context.newObject();
  const provide = (name: string, code: Parameters<typeof context.newFunction>[1]) =>
    context.setProp(bridge, name, context.newFunction(name, code));
  provide('openScope', () => context.newNumber(scopes.open()));
  provide('evaluate', (scope, json) => scopes.evaluate(context.getNumber(scope), context.getString(json)));
  provide('ask', (question) => {
    const askedAt = performance.now();
    const { json, untimed }: Answer =
      askedAt > deadline || !mayAsk ? {} : ask(context.getString(question), deadline - askedAt);
    if (untimed) deadline += performance.now() - askedAt;
    if (json !== undefined) return context.newString(json);
    deadline = 0;
    throw new Error('the run is over');
  });
  const mark = JSON.stringify(randomUUID());
  const setUp = JSON.stringify(`(random) => { (${installGlobals})(random); (${installExactJson})(${mark}); }`);
  const makeRunner = evalCode(
    `(bridge) => (${createRunner})(${JSON.stringify(scopeNames)}, (${createWriter})(${nestingMax}), ${setUp}, bridge)`,
  );
  const runner = context.callFunction(makeRunner, context.undefined, bridge).unwrap();
  const [compile, execute] = [context.getProp(runner, 'compile'), context.getProp(runner, 'execute')];
  const executeHosted = context.getProp(runner, 'executeHosted');
  const executePrelude = context.getProp(runner, 'executePrelude');
  const pristine = heap.snapshot();
  const programs = new Map<string, Program>();
  const anticipated = new Map<string, { from: Program; runs: number; program: Program }>();

  /** Text crosses as JSON both ways, because a C string can hold neither NUL nor a lone surrogate. */
  function call(target: QuickJSHandle, ...texts: string[]): string | undefined {
    const args = texts.map((text) => context.newString(text));
    if (heap.exhausted) return undefined;
    const result = context.callFunction(target, context.undefined, args);
    return result.error ? undefined : context.getString(result.value);
  }

  function compiled({ source, hosted }: Request): Program {
    return recent(programs, source, () => {
      deadline = Number.POSITIVE_INFINITY;
      heap.wipe();
      heap.restore(pristine);
      scopes.begin([]);
      call(compile, JSON.stringify([source, hosted]));
      return { snapshot: heap.snapshot(), scopes: scopes.all };
    });
  }

  function startOf(request: Request): Program {
    const { preludes = [] } = request;
    const from = compiled(request);
    if (preludes.length === 0) return from;
    const known = recent(anticipated, preludes.join('\n'), () => ({ from, runs: 0, program: from }));
    if (known.from !== from) Object.assign(known, { from, runs: 0, program: from });
    // A snapshot costs more than a run, so none is made of what comes only once.
    if (++known.runs !== 2) return known.program;
    for (const prelude of preludes) {
      const next = afterPrelude(known.program, prelude, request);
      if (!next) break;
      known.program = next;
    }
    return known.program;
  }

  function afterPrelude(from: Program, prelude: string, { timeMs, memoryBytes }: Request): Program | undefined {
    // What `restore` takes out of use would stay so in the snapshot.
    if (heap.size > memoryBytes) return undefined;
    heap.wipe();
    heap.restore(from.snapshot, memoryBytes);
    scopes.begin(from.scopes);
    deadline = performance.now() + timeMs * preludeTimeShare;
    clock = () => {
      deadline = 0;
      return 0;
    };
    mayAsk = false;
    const reply = call(executePrelude, prelude);
    scopes.end();
    if (reply !== 'kept' || heap.exhausted || performance.now() > deadline) return undefined;
    const snapshot = heap.snapshot();
    return snapshot.heap.length > preludeSnapshotBytesMax ? undefined : { snapshot, scopes: from.scopes };
  }

  function evaluate(request: Request): Outcome {
    const program = startOf(request);
    mayAsk = true;
    heap.restore(program.snapshot, request.memoryBytes);
    scopes.begin(program.scopes);
    const startedAt = performance.now();
    clock = () => request.clock + (request.hosted ? Math.trunc(performance.now() - startedAt) : 0);
    deadline = startedAt + request.timeMs;
    const seed = createHash('sha256').update(request.seed).digest('hex');
    const reply = call(request.hosted ? executeHosted : execute, request.input, seed, String(request.documentBytes));
    scopes.end();
    if (heap.exhausted) return { kind: 'limit', limit: 'memory' };
    if (performance.now() > deadline) return { kind: 'limit', limit: 'time' };
    return readReply(reply, request.documentBytes);
  }

  function run(request: Request): { outcome: Outcome; spent: boolean } {
    try {
      return { outcome: evaluate(request), spent: heap.size > keptBytesMax };
    } catch (error) {
      // An exception that passed through WebAssembly left its stack pointer astray.
      if (heap.exhausted) return { outcome: { kind: 'limit', limit: 'memory' }, spent: true };
      if (error instanceof RangeError) return { outcome: { kind: 'limit', limit: 'stack' }, spent: true };
      return { outcome: internalError(messageOf(error)), spent: true };
    }
  }

  // WebAssembly is compiled on first use, which must not count toward anybody's time limit.
  const input = '{"variables":{},"longIntegers":[],"absent":[]}';
  evaluate({
    source: '() => [{ a: 1 }]',
    input,
    clock: 0,
    seed: '',
    timeMs: 1e6,
    memoryBytes: 1e8,
    documentBytes: 1e3,
  });
  return run;
}

async function openContext(heap: Heap) {
  const load = loadModule as unknown as EmscriptenModuleLoader<QuickJSEmscriptenModule>;
  const module = await load({ wasmMemory: heap.memory });
  heap.attach(module);
  // Emscripten's own encoder loops over the characters in JavaScript, which is slow for a large document.
  module.lengthBytesUTF8 = (text) => Buffer.byteLength(text);
  module.stringToUTF8 = (text, address) => heap.writeText(text, address);
  const quickjs = await newQuickJSWASMModuleFromVariant({
    type: 'sync',
    importFFI: async () => QuickJSFFI,
    importModuleLoader: async () => async () => module,
  });
  return quickjs.newContext();
}

/** A reply is a line holding the outcome, then the value's JSON if there is one. */
function readReply(reply: string | undefined, documentBytes: number): Outcome {
  if (!reply) return internalError('the code left no readable result');
  const lineEnd = reply.indexOf('\n');
  const outcome: Outcome = JSON.parse(reply.slice(0, lineEnd));
  const json = reply.slice(lineEnd + 1);
  if (outcome.kind !== 'value' || json === '') return outcome;
  return Buffer.byteLength(json) > documentBytes ? { kind: 'limit', limit: 'size' } : { ...outcome, json };
}

function internalError(message: string): Outcome {
  return { kind: 'thrown', name: 'InternalError', message, stack: '' };
}
