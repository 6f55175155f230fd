import { Gate } from '../../src/services/gate.js';
import { Parcel } from '../../src/services/parcel.js';
import { FakeClock } from './fake-clock.js';

const timedOut = { type: 'trouble', kind: 'timeout', error: { code: 'timeout', message: 'timed out' } };

/**
 * Takes numbered documents through a real gate to a modelled service, admitting and retrying them as the engine does.
 * The model gets each call as it arrives: `{ id, address, cost, at, reply, after, random }`. Times count from the start.
 */
export async function simulate(model, options = {}) {
  const { documents = 2000, attempts = 1, timeoutMs = 300_000, forMs = Infinity, seed = 1, usage = [] } = options;
  const { clock = new FakeClock(seed), costOf = () => 0, transitMs = () => 0.1, service = {} } = options;
  const startedAt = clock.time;
  const time = () => clock.time - startedAt;
  const result = { completed: 0, failed: [], calls: [], refused: 0, peak: 0, notices: [], hopeless: undefined, ms: 0 };
  const gate = new Gate(
    { name: 'nlp', concurrency: Infinity, rates: [], care: 'spare', outageMs: 600_000, ...service },
    {
      clock,
      earlierUsage: async () => usage.filter(({ expiresAt }) => expiresAt > clock.now()),
      recordUsage: (spent) => usage.push(spent),
      notice: (message) => result.notices.push(message),
      hopeless: (message) => (result.hopeless ??= message),
    },
  );

  class Attempt extends Parcel {
    constructor(id, failures = 0, after = '') {
      super();
      Object.assign(this, { id, failures, timeoutMs, cost: costOf(id) });
      this.suspect = failures > 0;
      this.alone = after === 'connection';
    }

    send(address) {
      let ended = false;
      const end = (outcome) => {
        if (ended) return;
        ended = true;
        cancelTimeout();
        if (outcome.kind === 'refused') result.refused++;
        gate.report(this, outcome);
      };
      const cancelTimeout = clock.after(timeoutMs, () => end(timedOut));
      result.peak = Math.max(result.peak, gate.state.inFlight);
      clock.after(transitMs(clock.random), () => {
        const call = { id: this.id, address, cost: this.cost, at: time(), time, random: clock.random };
        call.after = (ms, callback) => clock.after(ms, callback);
        call.reply = (outcome) => clock.after(0.1, () => end(outcome));
        result.calls.push(call);
        model(call);
      });
    }

    deliver(outcome) {
      clock.soon(() => gate.release(this));
      if (outcome.type === 'output') result.completed++;
      else if (outcome.final || this.failures + 1 >= attempts) result.failed.push(this.id);
      else {
        const next = new Attempt(this.id, this.failures + 1, outcome.error.code);
        clock.after(500 * 2 ** this.failures, () => gate.submit(next));
      }
    }
  }

  let admitted = 0;
  const ended = () => result.completed + result.failed.length;
  await new Promise(setImmediate);
  while (ended() < documents && !result.hopeless && time() < forMs) {
    const room = Math.min(16_384, Math.max(256, 1.5 * gate.limit) + gate.stalled);
    while (admitted < documents && admitted - ended() < room) gate.submit(new Attempt(admitted++));
    if (!clock.tick()) throw new Error(`stuck with ${JSON.stringify(gate.state)}`);
    if (result.calls.length > 100_000) throw new Error('the calls never end');
  }
  gate.close();
  result.failed.sort((first, second) => first - second);
  return { ...result, ms: time() };
}
