import type { Brokers } from '../../brokers/brokers.js';
import type { BrokerName, Incoming } from '../../brokers/message.js';
import { pause, retryDelayMs, type Subscription } from '../../brokers/subscription.js';
import type { Message } from '../../engine/message.js';
import type { Hub } from '../../hub/hub.js';
import { Problem } from '../../hub/problem.js';
import { Records } from '../../store/records.js';
import { Fault, messageOf } from '../../value/fault.js';

/** A request is held back this long at most while its replies' reader joins. They are kept for it either way. */
const joinMs = 15_000;
const repeatWarningMs = 60_000;

export type Routed =
  | { job: string; message: Message }
  /** The first of these that takes its message has it. */
  | { candidates: { job: string; message: Message }[] }
  | { stray: string; job?: string | undefined }
  /** It is dealt with. */
  | undefined;

export interface Listening {
  broker: BrokerName;
  /** Topics, or queues. A queue that is missing is made. */
  channels: string[];
  /** Kafka's consumer group. */
  group: string;
  /** Where a new group starts. `pinned`: at the topics' ends when this store first listened, however late it joins. */
  from?: 'earliest' | 'latest' | 'pinned' | undefined;
  /** Whose strays they are. */
  tenant: string;
  /** Whose jobs may be reached; by default that tenant's. */
  tenants?: readonly string[] | 'all' | undefined;
  /**
   * Says whom a message is for, or acts on it itself. If it throws a Fault, a TypeError or a Problem with a 4xx status,
   * the message is a stray. After any other error, or a 429, it is asked again, and the channel waits.
   */
  route(incoming: Incoming): Routed | Promise<Routed>;
}

/** Takes a broker's messages to their jobs. Each is acknowledged once its effect, or the stray itself, is on disk. */
export class Listener {
  readonly #closing = new AbortController();
  readonly #subscription: Promise<Subscription | undefined>;
  readonly #done = new WeakSet<Incoming>();
  /** The last message on its way to each job, so that they arrive in order. */
  readonly #last = new Map<string, Promise<unknown>>();
  readonly #warnedAt = new Map<string, number>();
  #starts: Promise<Map<string, bigint[]> | undefined> | undefined;
  #joined: Promise<unknown> | undefined;

  /** @param started Nothing is read before it resolves. */
  constructor(
    private readonly hub: Hub,
    private readonly brokers: Brokers,
    readonly listening: Listening & { member: string | undefined },
    started: Promise<unknown>,
  ) {
    const closed = new Promise((resolve) => this.#closing.signal.addEventListener('abort', resolve));
    this.#subscription = Promise.race([started, closed]).then(() => this.#subscribe());
  }

  /** Resolves once nothing published from now on can be missed. Rejects with a BrokerError, and may be asked again. */
  readonly ready = async (): Promise<void> => {
    await this.#prepare();
    this.#joined ??= Promise.race([
      this.#subscription.then((subscription) => subscription?.ready).catch(() => {}),
      pause(joinMs, this.#closing.signal),
    ]);
    await this.#joined;
  };

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#subscription)?.close();
  }

  async #subscribe(): Promise<Subscription | undefined> {
    const { broker, channels, group, member, from } = this.listening;
    const { signal } = this.#closing;
    const onTrouble = (error: unknown) => this.#warn(error);
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        const start = { starts: await this.#prepare(), from: from === 'pinned' ? undefined : from };
        return await this.brokers.consume({ broker, channels, group, member, ...start, onTrouble }, (all) =>
          this.#handle(all),
        );
      } catch (error) {
        onTrouble(error);
        await pause(retryDelayMs(failures), signal);
      }
    }
    return undefined;
  }

  #prepare(): Promise<Map<string, bigint[]> | undefined> {
    this.#starts ??= this.#findStarts().catch((error) => {
      this.#starts = undefined;
      throw error;
    });
    return this.#starts;
  }

  async #findStarts(): Promise<Map<string, bigint[]> | undefined> {
    const { broker, channels, group, from, tenant } = this.listening;
    if (broker === 'amqp') for (const queue of channels) await this.brokers.ensureQueue(queue);
    if (broker === 'amqp' || from !== 'pinned') return undefined;
    const pins = new Records<{ id: string; ends: string[] }>(this.hub.database, 'kafka.starts');
    const starts = new Map<string, bigint[]>();
    for (const topic of channels) {
      const name = JSON.stringify([this.brokers.addressOf(broker), group, topic]);
      const { id = '', ends = [] } = (await this.brokers.endsOf(topic)) ?? {};
      // The first to listen sets it, on whichever node. All of a topic that was made since then is new.
      await pins.add(tenant, name, { id, ends: ends.map(String) });
      const pin = await pins.get(tenant, name);
      starts.set(topic, pin?.id === id ? pin.ends.map(BigInt) : []);
    }
    return starts;
  }

  async #handle(messages: Incoming[]): Promise<void> {
    const left = messages.filter((incoming) => !this.#done.has(incoming));
    const outcomes = await Promise.allSettled(left.map((incoming) => this.#take(incoming)));
    const failed = outcomes.find((outcome) => outcome.status === 'rejected');
    if (!failed) return;
    for (const [index, incoming] of left.entries())
      if (outcomes[index]?.status === 'fulfilled') this.#done.add(incoming);
    throw failed.reason;
  }

  async #take(incoming: Incoming): Promise<void> {
    let routed: Routed;
    try {
      routed = await this.listening.route(incoming);
    } catch (error) {
      const refused = error instanceof Problem && error.status < 500 && error.status !== 429;
      if (!refused && !(error instanceof Fault || error instanceof TypeError)) throw error;
      routed = { stray: error.message };
    }
    const stray =
      routed && ('stray' in routed ? routed : await this.#deliver('job' in routed ? [routed] : routed.candidates));
    if (!stray) return;
    const { source, value: body } = incoming;
    const { tenant } = this.listening;
    await this.hub.strays.add({ tenant, at: Date.now(), source, reason: stray.stray, job: stray.job, body });
  }

  async #deliver(
    candidates: { job: string; message: Message }[],
  ): Promise<{ stray: string; job?: string } | undefined> {
    const { tenant, tenants = [tenant] } = this.listening;
    let stray: { stray: string; job?: string } = { stray: 'no step awaits it' };
    for (const { job, message } of candidates) {
      const tell = () => this.hub.tell(job, message, tenants === 'all' ? undefined : tenants);
      const told = this.#last.get(job)?.then(tell) ?? tell();
      this.#last.set(job, told);
      const { refusal } = await told.finally(() => this.#last.get(job) === told && this.#last.delete(job));
      if (!refusal) return undefined;
      const late = 'its step no longer awaits it: it is a duplicate, or late';
      stray = { stray: refusal.code === 'stale' ? late : refusal.message, job };
    }
    return stray;
  }

  #warn(error: unknown): void {
    const message = messageOf(error);
    if (Date.now() - (this.#warnedAt.get(message) ?? 0) < repeatWarningMs) return;
    if (this.#warnedAt.size > 100) this.#warnedAt.clear();
    this.#warnedAt.set(message, Date.now());
    const { tenant, broker, channels } = this.listening;
    this.hub.log.warn({ tenant, broker, channels }, message);
  }
}
