// Apart from the client's own types, which do not compile in a strict program that uses this package.

export interface KafkaRecord {
  topic: string;
  partition: number;
  offset: bigint;
  /** Milliseconds since 1970. */
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  /** Of a repeated header, the last. */
  headers: Map<string, Buffer>;
}

export interface TopicEnds {
  /** Another for a topic that is made again. */
  id: string;
  /** The next offset of each partition. */
  ends: bigint[];
}
