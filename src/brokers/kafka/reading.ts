import { type Broker, type ConnectionPool, FetchIsolationLevels, fetchV12 } from '@platformatic/kafka';
import { insist, type OnTrouble, type Span } from '../subscription.js';
import type { Partition } from './partition.js';
import type { KafkaRecord } from './record.js';

export type KafkaHandler = (records: KafkaRecord[]) => Promise<void> | void;

export interface Pace {
  batchSize: number;
  batchesInFlight: number;
}

const fetchBytes = { all: 4 << 20, partition: 1 << 20 };
const fetchWaitMs = 2000;

/**
 * Fetches records and hands them over until `span` ends. A broker is asked for more only when all that it last gave is
 * with the handler, which bounds memory.
 */
export class Reading {
  readonly #running = new Set<Promise<void>>();
  readonly #waitingForRoom: (() => void)[] = [];

  constructor(
    private readonly pool: ConnectionPool,
    private readonly span: Span,
    private readonly pace: Pace,
    private readonly handler: KafkaHandler,
    private readonly report: OnTrouble,
  ) {}

  /** The client's own stream and `fetch` let records of aborted transactions through, so this speaks the protocol. */
  async follow(leader: Broker, partitions: Partition[]): Promise<void> {
    const connection = await this.pool.get(leader);
    const byName = new Map(partitions.map((partition) => [`${partition.topic}:${partition.index}`, partition]));
    while (!this.span.signal.aborted) {
      // The broker fills its answer in the order asked, so a full partition must not always come first.
      partitions.push(...partitions.splice(0, 1));
      const wanted = partitions.map(({ topic, index, next }) => ({
        topicId: topic,
        partitions: [
          {
            partition: index,
            fetchOffset: next,
            partitionMaxBytes: fetchBytes.partition,
            currentLeaderEpoch: -1,
            lastFetchedEpoch: -1,
          },
        ],
      }));
      const isolation = FetchIsolationLevels.READ_COMMITTED;
      const answer = await fetchV12.api.async(
        connection,
        fetchWaitMs,
        1,
        fetchBytes.all,
        isolation,
        0,
        -1,
        wanted,
        [],
        '',
      );
      const batches = new Batches(this.pace.batchSize);
      for (const { topicId, partitions: parts } of answer.responses) {
        for (const part of parts) {
          const partition = byName.get(`${topicId}:${part.partitionIndex}`);
          if (partition) batches.add(partition, partition.take(part));
        }
      }
      for (const batch of batches.list) {
        while (this.#running.size >= this.pace.batchesInFlight) {
          await new Promise<void>((resolve) => this.#waitingForRoom.push(resolve));
        }
        this.#start(batch);
      }
    }
  }

  /** For after `span` has ended, when no more handlers are called. */
  async drain(): Promise<void> {
    await Promise.all(this.#running);
  }

  #start({ records, runs }: Batch): void {
    const running = insist(() => this.handler(records), this.span.signal, this.report).then((handled) => {
      if (handled) for (const [partition, first] of runs) partition.unhandled.delete(first);
      this.#running.delete(running);
      this.#waitingForRoom.shift()?.();
    });
    this.#running.add(running);
  }
}

interface Batch {
  records: KafkaRecord[];
  /** The first offset that it has of each partition. */
  runs: Map<Partition, bigint>;
}

class Batches {
  readonly list: Batch[] = [];

  constructor(private readonly size: number) {}

  add(partition: Partition, records: KafkaRecord[]): void {
    for (const record of records) {
      let batch = this.list.at(-1);
      if (!batch || batch.records.length >= this.size) {
        batch = { records: [], runs: new Map() };
        this.list.push(batch);
      }
      batch.records.push(record);
      if (batch.runs.has(partition)) continue;
      batch.runs.set(partition, record.offset);
      partition.unhandled.add(record.offset);
    }
  }
}
