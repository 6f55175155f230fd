import type { KafkaProducer } from '../../../brokers/kafka/producer.js';
import { Connections } from '../../../http/connections.js';
import { AddressGuard, notAllowed } from '../../../http/guard.js';

const producersMax = 32;

/** Where system tasks connect to. An address is `written` if it stands in a trusted definition; others are guarded. */
export class Destinations {
  readonly #guard: AddressGuard;
  readonly #open = new Connections({});
  readonly #guarded: Connections;
  readonly #producers = new Map<string, KafkaProducer>();

  constructor(allow: readonly string[] | undefined) {
    this.#guard = new AddressGuard(allow);
    this.#guarded = new Connections({ guard: this.#guard });
  }

  connections(written: boolean): Connections {
    return written ? this.#open : this.#guarded;
  }

  /** @param brokers Each as `host:port`. */
  async producer(brokers: string[], written: boolean): Promise<KafkaProducer> {
    // A broker tells its client where to connect next, so even a public one could lead anywhere.
    const unlisted = written
      ? undefined
      : brokers.find((broker) => !this.#guard.lists(new URL(`kafka://${broker.toLowerCase()}`)));
    if (unlisted) throw notAllowed(`the broker ${unlisted} is not written in an admin's definition`, unlisted);
    const { KafkaProducer } = await import('../../../brokers/kafka/producer.js');
    const key = brokers.join();
    const producer = this.#producers.get(key) ?? new KafkaProducer({ brokers });
    this.#producers.delete(key);
    this.#producers.set(key, producer);
    for (const [oldest, unused] of this.#producers) {
      if (this.#producers.size <= producersMax) break;
      this.#producers.delete(oldest);
      unused.close().catch(() => {});
    }
    return producer;
  }

  async close(): Promise<void> {
    await Promise.allSettled(Array.from(this.#producers.values(), (producer) => producer.close()));
  }
}
