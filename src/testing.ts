import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Result } from './batch/options.js';
import { run } from './batch/run.js';
import { nodesOf } from './core/plan.js';
import { definePipeline, loadPipeline } from './edges/load.js';
import type { Action, Work } from './engine/action.js';
import type { DefineOptions } from './pipeline/define.js';
import type { PipelineDefinition } from './pipeline/definition.js';
import { suggest } from './pipeline/mistakes.js';
import { messageOf } from './value/fault.js';
import type { Json } from './value/json.js';
import { type Document, fromPlain, toPlain, type Value } from './value/plain.js';
import { UsageError } from './value/usage-error.js';

/** What a step was about to do. */
export interface CannedCall {
  step: string;
  /** For `http`: `{method, path or url, query, headers, body}`. For `function`: its input. */
  request: Value;
  doc: Document;
  item: Value | undefined;
  /** The items of a batched call. */
  batch: Value[] | undefined;
}

export interface TestOptions extends DefineOptions {
  documents: object[];
  /** By step id: the result, or a function that gives it. One that throws fails the attempt. */
  replies?: Record<string, Value | ((call: CannedCall) => unknown)>;
}

export interface TestRun {
  results: Result[];
  /** What the output file would hold. */
  outputs: Value[];
  calls: CannedCall[];
}

/** Stands in for every variable that a test leaves unset. It is a URL, as addresses often come from there. */
const placeholder = 'http://canned.invalid';

/**
 * Runs a pipeline on the real engine with canned results in place of calls, and without its waits and rates.
 * An `http` step with no canned reply fails its document; other steps run for real unless they have one.
 */
export async function testPipeline(source: string | PipelineDefinition, options: TestOptions): Promise<TestRun> {
  const { documents, replies = {} } = options;
  const env = new Proxy(options.env ?? {}, { get: (given, name: string) => given[name] ?? placeholder });
  const pipeline = await (typeof source === 'string'
    ? loadPipeline(source, { ...options, env })
    : definePipeline(source, { ...options, env }));
  const calls: CannedCall[] = [];
  const steps = new Set<string>();
  for (const { node } of nodesOf(pipeline.plan)) {
    if (node.kind === 'wait') node.until = () => 0;
    if (node.kind !== 'action') continue;
    const { work } = node;
    steps.add(work.label);
    node.retry = { ...node.retry, delayMs: 0 };
    work.service = { ...work.service, addresses: undefined, rates: [], care: 'none', concurrency: 16 };
    if (Object.hasOwn(replies, work.label) || work.action.describe) work.action = canned(work, replies, calls);
  }
  const stray = Object.keys(replies).find((step) => !steps.has(step));
  if (stray !== undefined)
    throw new UsageError(`there is a reply for "${stray}", which is no step that makes a call${suggest(stray, steps)}`);

  const data = await mkdtemp(join(tmpdir(), 'millrace-'));
  const results: Result[] = [];
  try {
    const { interruption } = await run(pipeline, {
      input: { documents },
      data,
      onResult: (result) => void results.push(result),
    });
    if (interruption) throw new Error(interruption.message);
  } finally {
    await rm(data, { recursive: true, force: true });
  }
  return { results, outputs: results.flatMap(({ outputs }) => outputs), calls };
}

function canned(
  { action, label: step }: Work,
  replies: NonNullable<TestOptions['replies']>,
  calls: CannedCall[],
): Action {
  const plain = (value: Json | undefined) => (value === undefined ? undefined : toPlain(value));
  return {
    ...action,
    async send(request, { scope }) {
      const call: CannedCall = {
        step,
        request: plain(action.describe?.(request) ?? fromPlain(request)) ?? null,
        doc: plain(scope.doc) as Document,
        item: plain(scope.item),
        batch: plain(scope.batch) as Value[] | undefined,
      };
      calls.push(call);
      if (!Object.hasOwn(replies, step))
        return { type: 'fail', error: { code: 'canned', message: `no reply is canned for "${step}"` } };
      const reply = replies[step];
      try {
        return { type: 'output', result: fromPlain(typeof reply === 'function' ? await reply(call) : reply) };
      } catch (error) {
        return { type: 'retry', error: { code: 'canned', message: messageOf(error) } };
      }
    },
  };
}
