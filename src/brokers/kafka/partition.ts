import { type fetchV12, IS_CONTROL, IS_TRANSACTIONAL } from '@platformatic/kafka';
import type { KafkaRecord } from './record.js';

const hasAppendTime = 1 << 3;

/** How far one partition has been read, and how far it has been handled. */
export class Partition {
  /** The first offset of each run of records that is not yet handled, oldest first. */
  readonly unhandled = new Set<bigint>();

  constructor(
    readonly topic: string,
    readonly index: number,
    /** The next offset to fetch. */
    public next: bigint,
    /** What the group is known to have stored, or -1. */
    public committed: bigint,
  ) {}

  /** Every record before this offset has been handled. */
  get handled(): bigint {
    return this.unhandled.values().next().value ?? this.next;
  }

  /** Gives a fetch's new records, less those of aborted transactions, and moves `next` past them. */
  take({ records: batches = [], abortedTransactions }: fetchV12.FetchResponsePartition): KafkaRecord[] {
    const taken: KafkaRecord[] = [];
    const ahead = abortedTransactions.toSorted((first, second) => Number(second.firstOffset - first.firstOffset));
    const aborting = new Set<bigint>();
    for (const { attributes, producerId, firstOffset, lastOffsetDelta, records, ...times } of batches) {
      const end = firstOffset + BigInt(lastOffsetDelta + 1);
      for (let last = ahead.at(-1); last && last.firstOffset < end; last = ahead.at(-1)) {
        aborting.add(last.producerId);
        ahead.pop();
      }
      if (attributes & IS_CONTROL) aborting.delete(producerId);
      else if (!(attributes & IS_TRANSACTIONAL && aborting.has(producerId))) {
        for (const { offsetDelta, timestampDelta, key, value, headers } of records) {
          const offset = firstOffset + BigInt(offsetDelta);
          // A fetch starts at the beginning of the batch that holds its offset.
          if (offset < this.next) continue;
          taken.push({
            topic: this.topic,
            partition: this.index,
            offset,
            timestamp: Number(attributes & hasAppendTime ? times.maxTimestamp : times.firstTimestamp + timestampDelta),
            key,
            value,
            headers: new Map(headers.map(([name, bytes]) => [String(name ?? ''), bytes ?? Buffer.alloc(0)])),
          });
        }
      }
      if (end > this.next) this.next = end;
    }
    return taken;
  }
}
