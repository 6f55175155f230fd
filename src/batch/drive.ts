import { randomUUID } from 'node:crypto';
import { nonceFrom } from '../core/key.js';
import { Engine } from '../engine/engine.js';
import { Parking } from '../engine/parking.js';
import { Recorder } from '../engine/recorder.js';
import { countWaits } from '../engine/waits.js';
import type { Pipeline } from '../pipeline/load.js';
import { systemClock } from '../services/clock.js';
import type { Blobs } from '../store/blobs.js';
import { Catalog } from '../store/catalog/catalog.js';
import { defaultTenant } from '../store/journal.js';
import { pinsOfBatch } from '../store/pins.js';
import type { Choice } from './choose.js';
import { type Collecting, Collector } from './collect.js';
import { feed } from './feed.js';
import { bySignal, interruptionOf } from './interruption.js';
import { Ledger } from './ledger.js';
import type { Interruption, RunOptions, Summary } from './options.js';
import { Turnstile } from './versions.js';

const progressEveryMs = 250;

export type Driving = Pick<Collecting, 'inputs' | 'store' | 'output' | 'failures'> & {
  pipeline: Pipeline;
  blobs: Blobs;
  choice: Choice;
  data: string;
};

/** Runs the engine on a batch, between its input and its writers, until all is written or something stops it. */
export async function drive(parts: Driving, options: RunOptions): Promise<Omit<Summary, 'ms' | 'failedFile'>> {
  const { pipeline, store, choice, output, data } = parts;
  const { signal, forceSignal, onProgress, limit = Number.POSITIVE_INFINITY } = options;
  const { batch } = choice;
  const ledger = new Ledger();
  const turnstile = new Turnstile();
  const onNotice = (message: string) => options.onNotice?.(message);
  let interruption: Interruption | undefined;
  let bug: { error: unknown } | undefined;
  const interrupt = (reason: Interruption) => {
    interruption ??= reason;
    ledger.halt();
  };
  const fail = (error: unknown) => {
    const reason = interruptionOf(error, data);
    if (reason) return interrupt(reason);
    bug ??= { error };
    ledger.halt();
  };
  const program = {
    id: batch.pipelineId,
    tenant: defaultTenant,
    plan: pipeline.plan,
    blobs: parts.blobs,
    catalog: new Catalog(parts.store.database).of(defaultTenant),
    pinsAt: pinsOfBatch(store.database, batch.id),
    sparesOf: (await store.hasSpares(batch.lineage)) ? batch.id : undefined,
  };
  const parking = new Parking(systemClock);
  const engine = new Engine({
    journal: store,
    clock: systemClock,
    agenda: parking,
    programOf: async () => program,
    nonce: nonceFrom(randomUUID()),
    onEnded({ job, placement, bytes }) {
      const position = placement.position as number;
      ledger.ended(job, position, bytes);
      if (!ledger.halted) turnstile.leave(position);
    },
    onRoom: () => ledger.roomBell.ring(),
    onNotice,
    onOutage: (message) => interrupt({ kind: 'outage', message }),
    onCrash: fail,
  });
  const line = engine.lineOf(program);
  // The batch's own commits report a store that fails.
  const recorder = new Recorder(
    store.database,
    () => [line],
    () => {},
  );
  const collector = new Collector({ ...parts, batchId: batch.id, ledger, onResult: options.onResult });

  const onSignal = () => interrupt(bySignal);
  const onForce = () => {
    onSignal();
    engine.stop();
  };
  signal?.addEventListener('abort', onSignal);
  forceSignal?.addEventListener('abort', onForce);
  if (signal?.aborted || forceSignal?.aborted) onSignal();
  const ticker = setInterval(() => {
    // A stream's reader should not wait for a buffer to fill.
    if (typeof options.output === 'object') output?.flush().catch(fail);
    const { counts, earlier, total, fed: totalIsExact } = ledger;
    onProgress?.({
      ...counts,
      earlier,
      total,
      totalIsExact,
      inFlight: engine.gates.inFlight,
      waits: countWaits(engine.residence.held.values(), parking),
      services: Array.from(engine.gates, (gate) => gate.state),
    });
  }, progressEveryMs);

  let limited = false;
  const feeding = async () => {
    try {
      limited = await feed({ ...parts, engine, line, ledger, turnstile, limit, onNotice, onError: fail });
    } catch (error) {
      fail(error);
    }
    if (ledger.halted) return;
    ledger.total = ledger.frontier;
    ledger.fed = true;
    ledger.resultBell.ring();
  };
  // The collector may be stuck behind a reader that has stopped reading, which must not keep new calls going.
  await Promise.race([Promise.all([feeding(), collector.collect().catch(fail)]), ledger.whenHalted]);
  await engine.drain();
  clearInterval(ticker);
  await recorder.close();
  signal?.removeEventListener('abort', onSignal);
  forceSignal?.removeEventListener('abort', onForce);
  if (bug) throw bug.error;
  const { counts, earlier } = ledger;
  return {
    ...counts,
    earlier,
    written: collector.written,
    steps: line.tally.steps,
    causes: collector.causes,
    limited,
    interruption,
  };
}
