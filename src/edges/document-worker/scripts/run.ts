import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { runHosted } from '../../../expression/sandbox/hosted.js';
import type { Answer, Outcome, RunLimits } from '../../../expression/sandbox/protocol.js';
import { formatBytes } from '../../../value/limits.js';
import { stringify } from '../../../value/stringify.js';
import { bytesOf, decode } from '../bytes.js';
import type { ScriptData } from '../format.js';
import { describeError, type ErrorData } from '../model/errors.js';
import type { Node } from '../model/node.js';
import type { TaskState } from '../model/state.js';
import type { Storage } from '../storage.js';
import { isTransient } from '../worker.js';
import { editsSchema, endSchema } from './edits.js';
import { type Prelude, type Question, type Reply, readyScopes, type Start, type Worked } from './protocol.js';
import { type ScriptUrls, scriptBytesMax } from './urls.js';

/** Waiting for one does not count toward the time limit, so their number is limited too. */
const fetchesMax = 100;
/** A thread keeps the text of each prelude that it meets. */
const preludeLengthMax = 128 * 1024;

export interface ScriptRun {
  start: Start;
  state: TaskState;
  work(node: Node): Promise<void>;
  storage: Storage;
  urls: ScriptUrls;
  limits: RunLimits;
  signal: AbortSignal | undefined;
}

/** The sandbox stopped the scripts, so nothing that the task did is to be trusted. */
export class ScriptsStopped extends Error {
  override readonly name = 'ScriptsStopped';
}

let program: string | undefined;

/** Takes a task through its scripts' events, and edits `state` as they do. Gives the error that none of them handled. */
export async function runScripts(run: ScriptRun): Promise<ErrorData | undefined> {
  const { start, state, storage, urls, limits, signal } = run;
  let fetches = 0;
  const texts = new Map<string, Promise<string>>();

  async function work(node: number, edits: unknown): Promise<Worked> {
    trusting(() => {
      for (const edit of editsSchema.parse(edits)) state.apply(edit);
    });
    const error = await run.work(state.nodes[node] as Node).catch(describeLasting);
    return { edits: state.takeEdits(), error: error ?? undefined };
  }

  /** Each is read once for a task. */
  function sourceOf(script: ScriptData): Promise<string> {
    const key = JSON.stringify([script.url, script.storageRef]);
    const text = texts.get(key) ?? readSource(script);
    texts.set(key, text);
    return text;
  }

  /** A failure is left for the script's own turn to load, where `onError` hears of it. */
  async function readPreludes(): Promise<string[]> {
    const preludes: string[] = [];
    for (const script of start.scripts.slice(0, readyScopes)) {
      const source = script.script ?? (await sourceOf(script).catch(() => undefined));
      if (source === undefined || source.length > preludeLengthMax) break;
      preludes.push(JSON.stringify({ source, name: script.name } satisfies Prelude));
    }
    return preludes;
  }

  async function readSource({ storageRef, url }: ScriptData): Promise<string> {
    if (url !== undefined) return new TextDecoder().decode(await urls.read(url));
    if (storageRef !== undefined) return new TextDecoder().decode(await storage.read(storageRef, scriptBytesMax));
    throw new Error('a script has none of "script", "storageRef" and "url"');
  }

  async function respond(question: Question): Promise<unknown> {
    switch (question.about) {
      case 'work':
        return work(question.node, question.edits);
      case 'source':
        if (++fetches > fetchesMax) throw new Error(`a task cannot fetch more than ${fetchesMax} scripts`);
        return sourceOf(question.script);
      case 'bytes': {
        const { value } = question;
        const bytes =
          value.encoding === 'storage_ref' ? storage.read(value.data, limits.documentBytes) : bytesOf(value);
        return (await bytes).toString('latin1');
      }
      case 'decode':
        return decode(question.text);
      case 'encode':
        return Buffer.from(question.text, 'latin1').toString('base64');
      case 'url':
        return URL.canParse(question.text);
    }
  }

  async function answer(json: string): Promise<Answer> {
    const question: Question = trusting(() => JSON.parse(json));
    const reply: Reply = await respond(question).then(
      (value) => ({ value }),
      // The host's own frames are none of a script's business.
      (error) => ({ error: describeError({ ...describeLasting(error), stack: '' }) }),
    );
    const untimed = question.about === 'work' || (question.about === 'source' && fetches <= fetchesMax);
    return { json: JSON.stringify(reply), untimed };
  }

  program ??= readProgram();
  const preludes = await readPreludes();
  const input = () => stringify(start);
  const outcome = await runHosted({ source: program, preludes, input, answer, signal, ...limits });
  if (outcome.kind !== 'value') throw new ScriptsStopped(explain(outcome, limits));
  return trusting(() => {
    const end = endSchema.parse(JSON.parse(outcome.json ?? ''));
    for (const edit of end.edits) state.apply(edit);
    return end.error;
  });
}

function readProgram(): string {
  const file = createRequire(import.meta.url).resolve('#dist/edges/document-worker/scripts/guest/main.js');
  return `(() => {${readFileSync(file, 'utf8')}\nreturn guest.default; })()`;
}

/** An error that scripts may handle. Any other ends the task. */
function describeLasting(error: unknown): ErrorData {
  if (isTransient(error) || error instanceof ScriptsStopped) throw error;
  return describeError(error);
}

function trusting<Result>(use: () => Result): Result {
  try {
    return use();
  } catch {
    throw new ScriptsStopped('a script has damaged the object model');
  }
}

function explain(outcome: Exclude<Outcome, { kind: 'value' }>, limits: RunLimits): string {
  if (outcome.kind !== 'limit')
    return `the scripts failed: ${outcome.kind === 'thrown' ? outcome.message : outcome.what}`;
  const amounts = {
    time: `time limit of ${limits.timeMs} ms`,
    memory: `memory limit of ${formatBytes(limits.memoryBytes)}`,
    size: `size limit of ${formatBytes(limits.documentBytes)}`,
    stack: 'nesting limit for calls',
    nesting: 'nesting limit',
  };
  return `the scripts are past the ${amounts[outcome.limit]}`;
}
