import type { Peer } from '../database.js';
import { type Steps, sql } from '../sql.js';
import { Lost } from './connection.js';
import { Link, type Site } from './link.js';
import { cutOffOverdue, dismiss, overdueNodes, type Renewal, renewal, tidy } from './nodes.js';
import { channelOf, everyone, Post } from './post.js';
import { transact } from './transaction.js';

const renewalsPerLease = 10;
const renewalsPerTidying = 5;
/** Rung when a node comes or goes. */
const nodesBell = 'nodes';

/** One life of a server's node: keeps its lease, hears the others, and gives up those that have fallen silent. */
export class Member {
  readonly post: Post;
  /** A connection of its own, so that no other work can make it late. */
  readonly #tether: Link;
  #timer: NodeJS.Timeout | undefined;
  #renewals = 0;
  /** By this process's steady clock, and never later than by the database's. */
  #leasedUntil = 0;
  #sweeping = false;
  #ended = false;

  /** @param onSilence The database did not answer in time. */
  constructor(
    readonly node: number,
    private readonly site: Site,
    private readonly link: Link,
    private readonly peer: Peer,
    private readonly onSilence: () => void,
  ) {
    this.post = new Post(node, link, site.leaseMs, {
      answer: (question) => peer.answer(question),
      heard: (bell) => (bell === nodesBell ? void this.#renew() : peer.heard(bell)),
    });
    this.#tether = new Link(site, {
      connections: 1,
      timeoutMs: site.leaseMs / 2,
      setup: `SET synchronous_commit = off; LISTEN ${everyone}; LISTEN ${channelOf(node)}`,
      onNotification: (payload) => this.post.receive(payload),
    });
  }

  get leased(): boolean {
    return !this.#ended && performance.now() < this.#leasedUntil;
  }

  async begin(): Promise<void> {
    await this.#beat();
    this.post.ring(nodesBell);
  }

  /** Its row stays until it is dismissed. */
  async end(): Promise<void> {
    this.#ended = true;
    clearTimeout(this.#timer);
    this.post.close();
    await this.#tether.close();
  }

  /** Takes its row away, so that the others need not wait for its lease to end. */
  *resign(): Steps<void> {
    yield* dismiss(sql`id = ${this.node}`);
    yield Post.ringing(this.node, [nodesBell, 'ready']);
  }

  async #beat(): Promise<void> {
    const renewed = await this.#renew();
    if (this.#ended) return;
    const sweep = renewed?.steady === true && renewed.overdue;
    if (sweep || (renewed && this.#renewals++ % renewalsPerTidying === 0)) void this.#sweep(sweep);
    this.#timer = setTimeout(() => void this.#beat(), this.site.leaseMs / renewalsPerLease);
  }

  /** Gives nothing if it could not be done; the next beat tries again. */
  async #renew(): Promise<Renewal | undefined> {
    const { node, site } = this;
    const startedAt = performance.now();
    try {
      const [renewed] = await this.#tether.use((connection) => connection.ask<Renewal>(renewal(node, site.leaseMs)));
      if (this.#ended) return undefined;
      site.onReach(undefined);
      if (renewed) {
        this.#leasedUntil = startedAt + site.leaseMs;
        this.post.meet(renewed.nodes, startedAt);
      } else {
        void this.end();
        this.peer.expelled(new Error(`node ${node} was given up, and others have its jobs`));
      }
      return renewed;
    } catch (error) {
      if (this.#ended) return undefined;
      site.onReach((error as Error).message);
      if (error instanceof Lost && performance.now() - startedAt >= site.leaseMs / 2) this.onSilence();
      return undefined;
    }
  }

  async #sweep(overdue: boolean): Promise<void> {
    if (this.#sweeping) return;
    this.#sweeping = true;
    const sweep = function* (): Steps<boolean> {
      if (!overdue) return yield* tidy();
      yield cutOffOverdue;
      return yield* dismiss(overdueNodes);
    };
    // One try: after an outage, the others must be given time again.
    const freed = await transact(this.link, sweep, { once: true }).catch(() => false);
    this.#sweeping = false;
    if (!freed || this.#ended) return;
    this.post.ring(nodesBell);
    this.post.ring('ready');
    this.peer.heard('ready');
    await this.#renew();
  }
}
