import type { Candidate, Settlement, StoredMessage } from '../store/outbox/queue.js';

const heldMax = { messages: 1024, bytes: 32 * 1024 * 1024 };
/** So that jobs with many events leave room for the others. */
export const laneLengthMax = 16;

/** One job's messages, in order. Only the first may be in flight. */
export type Lane = StoredMessage[];

/** The part of a subscription's backlog that is in memory, and what the store has yet to hear of it. */
export class Lanes {
  readonly #lanes = new Map<number, Lane>();
  /** Those with nothing in flight, in turn. */
  readonly #idle: Lane[] = [];
  #messages = 0;
  #bytes = 0;
  #settled = new Map<number, Settlement>();
  #cleared = new Set<number>();
  /** Jobs whose first message has failed since the last report. */
  #stalled = new Set<number>();

  /** How many more to take. Few are not worth the query. */
  get room(): number {
    return this.#bytes >= heldMax.bytes || this.#messages > heldMax.messages / 2 ? 0 : heldMax.messages / 2;
  }

  get hasIdle(): boolean {
    return this.#idle.length > 0;
  }

  /** What has happened since the last report, and the messages that are still in hand. */
  report(): { settled: Settlement[]; cleared: number[]; held: number[] } {
    const held: number[] = [];
    for (const lane of this.#lanes.values()) for (const { id } of lane) held.push(id);
    const report = { settled: [...this.#settled.values()], cleared: [...this.#cleared], held };
    this.#settled = new Map();
    this.#cleared = new Set();
    this.#stalled = new Set();
    return report;
  }

  choose(candidates: Candidate[]): { taken: number[]; behind: number[] } {
    const choice = { taken: [] as number[], behind: [] as number[] };
    const lengths = new Map<number, number>();
    let bytes = this.#bytes;
    for (const { id, jobId, bytes: size, blocked } of candidates) {
      if (bytes >= heldMax.bytes) break;
      const length = lengths.get(jobId) ?? this.#lanes.get(jobId)?.length ?? 0;
      lengths.set(jobId, length + 1);
      if (blocked || length >= laneLengthMax) choice.behind.push(id);
      else {
        choice.taken.push(id);
        bytes += size;
      }
    }
    return choice;
  }

  add(messages: StoredMessage[]): void {
    for (const message of messages) {
      // The store chose it before it knew of the failure, and will offer it again.
      if (this.#stalled.has(message.jobId)) continue;
      let lane = this.#lanes.get(message.jobId);
      if (!lane) {
        lane = [];
        this.#lanes.set(message.jobId, lane);
        this.#idle.push(lane);
      }
      lane.push(message);
      this.#count(message, 1);
    }
  }

  /** A probe takes the newest of the least tried, which is the least likely to share a fault with the failed ones. */
  take(probe: boolean): Lane | undefined {
    if (!probe) return this.#idle.shift();
    const firsts = this.#idle.map((lane) => lane[0] as StoredMessage);
    const [best] = firsts.toSorted((one, other) => one.attempts - other.attempts || other.id - one.id);
    return best && this.#idle.splice(firsts.indexOf(best), 1)[0];
  }

  /** Records how the attempt at a lane's first message went. */
  settle(lane: Lane, settlement: Settlement): void {
    const first = lane[0] as StoredMessage;
    const { state, attempts, failingSince } = settlement;
    this.#settled.set(first.id, settlement);
    if (state === 'ready') {
      Object.assign(first, { attempts, failingSince });
      this.#idle.unshift(lane);
      return;
    }
    for (const message of lane.splice(0, state === 'waiting' ? lane.length : 1)) this.#count(message, -1);
    if (lane.length > 0) this.#idle.push(lane);
    else {
      this.#lanes.delete(first.jobId);
      (state === 'waiting' ? this.#stalled : this.#cleared).add(first.jobId);
    }
  }

  #count({ body }: StoredMessage, sign: number): void {
    this.#messages += sign;
    this.#bytes += sign * body.length;
  }
}
