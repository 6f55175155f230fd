import { hashOf } from './chance.js';

/** Fewer than a step's attempts, so that passing troubles never change a result. */
const troublesPerAskMax = 2;
const pastEveryTimeoutMs = 6 * 60_000;

/** Keeps of a failure in a value only what the interpreter knows too. */
export function withoutWording(value) {
  const shorten = (key, member) => (key === 'error' ? { step: member.step, code: member.code } : member);
  return JSON.parse(JSON.stringify(value, shorten));
}

const nameOf = (step, ask) => step + JSON.stringify(withoutWording(ask));

/** Some requests always go wrong. Healing cures those whose failure fails the job, as only they are tried again. */
export function fateOf(step, ask, healed) {
  if (healed && ask.curable) return 'answered';
  return ['refused', 'garbled'][hashOf(nameOf(step, ask)) % 14] ?? 'answered';
}

export function answerTo(step, ask, healed) {
  return fateOf(step, ask, healed) === 'garbled' ? 'garbled' : { answer: hashOf(`${nameOf(step, ask)}?`) };
}

/** The far side of every `probe` step. It outlives crashes, and answers in any order. */
export class SimulatedService {
  healed = false;
  #troubles = new Map();
  #handleCount = 0;

  constructor(chance, clock, troubled) {
    Object.assign(this, { chance, clock, troubled });
  }

  async answer({ step, asks, polled, batched }, call) {
    const { chance, clock, healed } = this;
    const trouble = this.#troubleFor(step, asks, call);
    await clock.sleep(trouble === 'late' ? pastEveryTimeoutMs : chance.pick(0, 1, 5, 20, 200));
    if (trouble === 'late') return { type: 'output', result: 'too late' };
    if (trouble === 'garbled') return { type: 'output', result: batched ? asks.map(() => trouble) : trouble };
    if (trouble === 'lost') return { type: 'retry', error: { code: trouble, message: trouble }, lost: true };
    if (trouble) return { type: 'trouble', ...trouble, error: { code: 'passing', message: trouble.kind } };
    if (polled && call.handle === undefined) return { type: 'pending', handle: ++this.#handleCount, afterMs: 30 };
    if (polled && chance.oneIn(2)) return { type: 'pending', afterMs: 30 };
    if (asks.some((ask) => fateOf(step, ask, healed) === 'refused')) {
      return { type: 'fail', error: { code: 'refused', message: 'never' }, divisible: true };
    }
    const answers = asks.map((ask) => answerTo(step, ask, healed));
    return { type: 'output', result: batched ? answers : answers[0] };
  }

  #troubleFor(step, asks, { handle }) {
    const { chance } = this;
    if (!this.troubled || !chance.oneIn(4)) return undefined;
    const names = asks.map((ask) => nameOf(step, ask));
    if (asks.some((ask) => fateOf(step, ask, this.healed) !== 'answered')) return undefined;
    if (names.some((name) => this.#troubles.get(name) >= troublesPerAskMax)) return undefined;
    for (const name of names) this.#troubles.set(name, (this.#troubles.get(name) ?? 0) + 1);
    const kinds = ['error', 'dropped', 'unreachable', 'refused'].map((kind) => ({ kind }));
    return chance.pick(...kinds, { kind: 'refused', afterMs: 2000 }, 'late', 'garbled', handle ? 'lost' : 'garbled');
  }
}
