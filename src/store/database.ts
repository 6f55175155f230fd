import type { Json } from '../value/json.js';
import type { BlobStore } from './blobs.js';
import type { Query, Sql, Steps } from './sql.js';
import type { Writes } from './writes.js';

/** The node number of a run. No server takes up its jobs. */
export const runNode = -1;

/** What a node does for the others. */
export interface Peer {
  /** Answers a question that another node asked with `ask`. */
  answer(question: Json): Promise<Json>;
  /** Another node rang. Bells may be lost, so whoever listens for one also looks now and then. */
  heard(bell: string): void;
  /** The others have given this node up, and taken its jobs. */
  expelled(error: Error): void;
}

/** All that SQLite and PostgreSQL do each in their own way. The rest of the store is written once, on this. */
export interface Database extends Sql {
  /** Other nodes may be at work on it. */
  readonly shared: boolean;
  /** No other node is known just now. */
  readonly alone: boolean;
  /** No other node can have taken this one's jobs. */
  readonly leased: boolean;
  readonly secret: string;
  /** Who this is, and the first id of its jobs. Both may change at a `join`. */
  readonly node: number;
  readonly firstJobId: number;
  /** The engine's transaction. Refused if this node has been given up. */
  commit<Result>(steps: () => Steps<Result, Query | Writes>): Promise<Result>;
  /** Begins the life of a server's engine. The jobs that this node held before become due. */
  join(peer: Peer): Promise<void>;
  /** Ends it, and makes the jobs that it holds due. */
  leave(): Promise<void>;
  /** The nodes whose commits would be taken now: those that have joined, and have not left or been given up. */
  members(): Promise<number[]>;
  /** That node acts on it at most once. Gives nothing if it is gone without an answer. */
  ask(node: number, question: Json): Promise<Json | undefined>;
  /** Tells the other nodes that there may be something new. */
  ring(bell: string): void;
  blobsOf(tenant: string): Promise<BlobStore>;
  /** Tells this store from a copy of it, which has the same secret. */
  fingerprint(): Promise<string>;
  /** Gives free space back to the system. */
  shrink(): Promise<void>;
  close(): Promise<void>;
}
