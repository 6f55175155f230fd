import type { Json } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { stringify } from '../../value/stringify.js';
import type { Peer } from '../database.js';
import { joined, type Query, sql } from '../sql.js';
import type { Link } from './link.js';

export const everyone = 'millrace';
export const channelOf = (node: number) => `millrace_${node}`;

/** PostgreSQL takes less than 8000. */
const notificationBytesMax = 7900;
/** A bell that is rung again and again is passed on this often. */
const bellGapMs = 15;

/** All that one node has to say to another at one time. */
interface Bundle {
  from: number;
  bells?: string[];
  questions?: [number, Json][];
  answers?: [number, Json][];
  /** The sender awaits no answer to a question with a lower number. */
  settled?: number;
}

interface Asked {
  question: Json;
  sentAt: number;
  resolve(answer: Json | undefined): void;
}

/** This node's dealings with one other. */
class Correspondent {
  readonly asked = new Map<number, Asked>();
  /** Its questions, with the answers that are known. One that comes again is not acted on again. */
  readonly heard = new Map<number, Json | undefined>();
  settled = 0;
  questions: [number, Json][] = [];
  answers: [number, Json][] = [];
  readonly since = performance.now();
}

/** Carries questions, answers and bells between nodes, through the database. */
export class Post {
  /** No other node is known. */
  alone = true;
  readonly #others = new Map<number, Correspondent>();
  readonly #bells = new Set<string>();
  #bellTimer: NodeJS.Timeout | undefined;
  #serial = 0;
  #sending = false;
  #closed = false;

  constructor(
    private readonly node: number,
    private readonly link: Link,
    private readonly leaseMs: number,
    private readonly peer: Omit<Peer, 'expelled'>,
  ) {}

  static ringing(from: number, bells: string[]): Query {
    return sql`SELECT pg_notify(${everyone}, ${stringify({ from, bells })})`;
  }

  /** Asks until there is an answer, or that node is gone. */
  ask(node: number, question: Json): Promise<Json | undefined> {
    if (this.#closed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const other = this.#other(node);
      other.asked.set(++this.#serial, { question, resolve, sentAt: performance.now() });
      other.questions.push([this.#serial, question]);
      void this.#send();
    });
  }

  ring(bell: string): void {
    if (this.alone || this.#closed) return;
    this.#bells.add(bell);
    this.#bellTimer ??= setTimeout(() => void this.#passBells(), 0);
  }

  /** Takes note of which nodes there were at some time, and repeats the questions that may have been lost. */
  meet(nodes: number[], at: number): void {
    this.alone = nodes.every((node) => node === this.node);
    for (const [node, other] of this.#others) {
      if (!nodes.includes(node) && other.since < at) this.#forget(node);
      for (const [serial, asked] of other.asked) {
        if (at - asked.sentAt < this.leaseMs / 5) continue;
        asked.sentAt = at;
        other.questions.push([serial, asked.question]);
        void this.#send();
      }
    }
  }

  receive(payload: string): void {
    // What cannot be read now is sent again.
    this.#open(payload).catch(() => {});
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#bellTimer);
    for (const node of this.#others.keys()) this.#forget(node);
  }

  async #open(payload: string): Promise<void> {
    const take = sql`DELETE FROM letters WHERE id = ${Number(payload)} RETURNING body`;
    const text = payload.startsWith('{') ? payload : (await this.#hurried<{ body: string }>(take))[0]?.body;
    if (text === undefined || this.#closed) return;
    const { from, bells = [], questions = [], answers = [], settled } = parse(text, Infinity) as unknown as Bundle;
    if (from === this.node) return;
    for (const bell of bells) this.peer.heard(bell);
    if (settled === undefined) return;
    const other = this.#other(from);
    other.settled = Math.max(other.settled, settled);
    for (const serial of other.heard.keys()) if (serial < settled) other.heard.delete(serial);
    for (const [serial, answer] of answers) {
      other.asked.get(serial)?.resolve(answer);
      other.asked.delete(serial);
    }
    for (const [serial, question] of questions) if (serial >= other.settled) void this.#answer(other, serial, question);
  }

  async #answer(other: Correspondent, serial: number, question: Json): Promise<void> {
    let answer = other.heard.get(serial);
    if (!other.heard.has(serial)) {
      other.heard.set(serial, undefined);
      answer = await this.peer.answer(question).catch(() => null);
      other.heard.set(serial, answer);
    }
    if (answer === undefined) return;
    other.answers.push([serial, answer]);
    await this.#send();
  }

  /** One statement at a time, for whatever gathered during the last. */
  async #send(): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    while (!this.#closed) {
      await new Promise(setImmediate);
      const posts = [...this.#others].flatMap(([node, other]) => this.#posting(node, other) ?? []);
      if (posts.length === 0) break;
      await Promise.allSettled(posts.map((query) => this.#hurried(query)));
    }
    this.#sending = false;
  }

  #posting(node: number, other: Correspondent): Query | undefined {
    const { questions, answers, asked } = other;
    if (questions.length + answers.length === 0) return undefined;
    other.questions = [];
    other.answers = [];
    const [settled = this.#serial + 1] = asked.keys();
    const text = stringify({ from: this.node, questions, answers, settled });
    if (Buffer.byteLength(text) <= notificationBytesMax) return sql`SELECT pg_notify(${channelOf(node)}, ${text})`;
    return sql`WITH letter AS (INSERT INTO letters (node, body) VALUES (${node}, ${text}) RETURNING id)
      SELECT pg_notify(${channelOf(node)}, id::text) FROM letter`;
  }

  async #passBells(): Promise<void> {
    const bells = [...this.#bells];
    this.#bells.clear();
    this.#bellTimer = undefined;
    if (bells.length === 0 || this.#closed) return;
    this.#bellTimer = setTimeout(() => void this.#passBells(), bellGapMs);
    const each = bells.map((bell) => Post.ringing(this.node, [bell]));
    await this.#hurried(joined(each, ' UNION ALL ')).catch(() => {});
  }

  /** None of this is written to the log, so it waits for no disk. */
  #hurried<Row>(query: Query): Promise<Row[]> {
    return this.link.use((connection) => connection.ask<Row>(query));
  }

  #other(node: number): Correspondent {
    const other = this.#others.get(node) ?? new Correspondent();
    this.#others.set(node, other);
    return other;
  }

  #forget(node: number): void {
    const { asked } = this.#others.get(node) as Correspondent;
    for (const { resolve } of asked.values()) resolve(undefined);
    asked.clear();
    this.#others.delete(node);
  }
}
