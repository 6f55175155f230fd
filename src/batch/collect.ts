import type { Failure } from '../core/events.js';
import { causeOf } from '../core/finish.js';
import { restoreJob } from '../core/fold.js';
import type { InputRecord } from '../formats/read.js';
import type { OutputWriter } from '../formats/write.js';
import type { RunStore } from '../store/runs.js';
import { messageOf } from '../value/fault.js';
import type { Json, JsonObject } from '../value/json.js';
import { toPlain } from '../value/plain.js';
import type { Inputs } from './inputs.js';
import { type Ending, endingOf, type Ledger } from './ledger.js';
import type { CauseGroup, RunOptions } from './options.js';

/** Messages that differ for every document are grouped by their code past this many. */
const causeGroupsMax = 200;

export interface Collecting {
  inputs: Inputs;
  store: RunStore;
  batchId: number;
  ledger: Ledger;
  output: OutputWriter | undefined;
  failures: OutputWriter;
  onResult: RunOptions['onResult'];
}

/** Writes results in input order as their turn comes. */
export class Collector {
  written = 0;
  #next = 0;
  readonly #causes = new Map<string, CauseGroup>();
  /** A second pass over the input, made only as far as failures need their original text. */
  #reader: ReturnType<Inputs['read']> | undefined;
  #group: { name: string; records: InputRecord[] } = { name: '', records: [] };
  #groupStart = 0;

  constructor(private readonly parts: Collecting) {}

  get causes(): CauseGroup[] {
    return [...this.#causes.values()].sort((first, second) => second.count - first.count);
  }

  /** Ends when all that was fed is written, or the run is halted. */
  async collect(): Promise<void> {
    const { ledger, output, onResult } = this.parts;
    try {
      while (!ledger.halted) {
        if (!ledger.isOver(this.#next)) {
          if (ledger.fed && this.#next === ledger.frontier) return;
          await ledger.resultBell.wait();
          continue;
        }
        const position = this.#next++;
        const ending = ledger.take(position) ?? (await this.#readBack(position));
        const { status, outputs, error, reason } = ending;
        for (const each of outputs) if (output?.write(each) === false) await output.flush();
        this.written += outputs.length;
        if (error) await this.#writeFailure(position, error);
        if (onResult) await onResult({ position, status, outputs: outputs.map(toPlain), error, reason });
      }
    } finally {
      await this.#reader?.return(undefined);
    }
  }

  async #readBack(position: number): Promise<Ending> {
    const { store, batchId } = this.parts;
    const [job] = await store.jobsFrom(batchId, position, 1);
    if (job?.position === position) return endingOf(restoreJob((await store.load(job.id)).events));
    try {
      (await this.#recordAt(position)).document();
    } catch (error) {
      const { cause } = error as Error;
      const failure = { step: 'input', ...causeOf(error), detail: cause === undefined ? undefined : messageOf(cause) };
      return { status: 'failed', outputs: [], error: failure, reason: undefined };
    }
    throw new Error(`document ${position} was read, and has no job`);
  }

  async #writeFailure(position: number, error: Failure & { detail?: string }): Promise<void> {
    const { output, failures } = this.parts;
    const record = await this.#recordAt(position);
    const { line, file = this.#group.name } = record;
    const { step = 'job', message, code, ...details } = error;
    const report = { file, line, step, cause: message, code, ...details, ...record.original() };
    if (!failures.write(report as Json)) await failures.flush();
    if (output?.writeFailed(cellsOf(record), `${step}: ${message}`) === false) await output.flush();

    const exact = JSON.stringify([step, code, message]);
    const key = this.#causes.has(exact) || this.#causes.size < causeGroupsMax ? exact : JSON.stringify([step, code]);
    const group = this.#causes.get(key) ?? {
      ...{ step, code, reply: error.reply, count: 0, first: record.file ?? `${file}:${line}` },
      message: key === exact ? message : `other causes of the kind "${code}"`,
    };
    group.count++;
    this.#causes.set(key, group);
  }

  async #recordAt(position: number): Promise<InputRecord> {
    this.#reader ??= this.parts.inputs.read();
    while (position >= this.#groupStart + this.#group.records.length) {
      const next = await this.#reader.next();
      if (next.done) throw new Error(`the input has no document ${position}`);
      this.#groupStart += this.#group.records.length;
      this.#group = next.value;
    }
    return this.#group.records[position - this.#groupStart] as InputRecord;
  }
}

function cellsOf(record: InputRecord): JsonObject {
  try {
    return record.cells?.() ?? record.document();
  } catch {
    return {};
  }
}
