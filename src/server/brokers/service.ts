import { createHmac, hash } from 'node:crypto';
import { type BrokerSettings, Brokers } from '../../brokers/brokers.js';
import { ownerOf } from '../../brokers/ownership.js';
import type { ReplyRoute } from '../../brokers/protocol.js';
import { Callbacks } from '../../hub/callbacks.js';
import type { Hub } from '../../hub/hub.js';
import { Routine } from '../../services/routine.js';
import type { Server } from '../server.js';
import { Listener, type Listening } from './listener.js';
import { Needs } from './needs.js';
import { routeReply } from './replies.js';
import { submitter } from './sources.js';

const bell = 'brokers';
/** For a bell that was lost, and for old versions whose last job has ended. */
const reviewMs = 5000;

interface Kept {
  listener: Listener;
  /** The ways in which replies are matched on its channel, by their JSON. */
  routes: Map<string, ReplyRoute>;
  /** A step has asked for it since the last review began. */
  asked?: boolean;
}

/** A server's brokers. It listens for the replies and sources of its pipelines, and wherever else it is asked to. */
export class ServerBrokers extends Brokers {
  readonly #listeners = new Set<Listener>();
  readonly #kept = new Map<string, Kept>();
  readonly #callbacks: Callbacks;
  readonly #needs: Needs;
  #start = () => {};
  readonly #started = new Promise<void>((resolve) => {
    this.#start = resolve;
  });
  readonly #reviewing = new Routine(
    () => this.#started.then(() => (this.#stopped ? undefined : this.#fit())),
    (err) => this.hub.log.warn({ err }, 'cannot tell which topics and queues to read'),
  );
  #stopped = false;

  constructor(
    private readonly hub: Hub,
    config: BrokerSettings & { folder: string },
  ) {
    super(config, config.folder);
    this.#callbacks = new Callbacks(hub);
    this.#needs = new Needs(hub);
    this.desk = { tokenOf: (seed) => this.#callbacks.tokenOf(seed), expect: (route) => this.#expect(route) };
  }

  /** A consumer group that all nodes of this store share, and no other store. */
  groupOf(purpose: string): string {
    return `millrace.${createHmac('sha256', this.hub.database.secret).update('group').digest('hex').slice(0, 12)}.${purpose}`;
  }

  /** Listens from when the engine runs until the server stops. */
  listen(listening: Listening): Listener {
    const alone =
      !this.hub.database.shared && ![...this.#listeners].some((other) => other.listening.group === listening.group);
    const member = alone ? this.groupOf('node') : undefined;
    const listener = new Listener(this.hub, this, { ...listening, member }, this.#started);
    if (this.#stopped) void listener.close();
    else this.#listeners.add(listener);
    return listener;
  }

  /** Ties it to a server's life. */
  attach(server: Server): void {
    const { hub } = this;
    const configured = () => this.settings.kafka ?? this.settings.amqp;
    server.loading.brokers = () => this;
    hub.pipelines.onCompiled.push(async (version) => {
      if (!configured()) return;
      await this.#needs.note(version);
      hub.ring(bell);
    });
    server.onStart.push(async () => {
      this.#start();
      if (!configured()) return;
      hub.bells.on(bell, () => this.#review());
      this.#reviewing.every(reviewMs);
      await this.#review();
    });
    server.onStop.push(async () => {
      this.#stopped = true;
      this.#start();
      await Promise.all([...this.#listeners].map((listener) => listener.close()));
      await this.#reviewing.stop();
    });
    server.afterStop.push(() => this.close());
  }

  #expect(route: ReplyRoute): Promise<void> {
    const kept = this.#keepReplies(route);
    kept.asked = true;
    return kept.listener.ready();
  }

  #keepReplies(route: ReplyRoute): Kept {
    const { broker, channel } = route;
    const kept = this.#keep(`${broker} ${channel}`, (routes) => {
      const tenant = ownerOf(channel);
      const context = { hub: this.hub, callbacks: this.#callbacks, tenant };
      return {
        ...{ broker, channels: [channel], group: this.groupOf(`replies.${channel}`), from: 'pinned', tenant },
        route: async (incoming) => {
          const routed = await routeReply(context, routes.values(), incoming);
          if (!this.hub.database.shared || !routed || !('candidates' in routed) || routed.candidates.length > 0)
            return routed;
          // Another node may have just begun to match in a new way.
          await this.#review();
          return routeReply(context, routes.values(), incoming);
        },
      };
    });
    kept.routes.set(JSON.stringify(route), route);
    return kept;
  }

  #keep(name: string, describe: (routes: Kept['routes']) => Listening): Kept {
    let kept = this.#kept.get(name);
    if (!kept) {
      const routes = new Map();
      kept = { routes, listener: this.listen(describe(routes)) };
      this.#kept.set(name, kept);
    }
    return kept;
  }

  /** Resolves when the listeners fit what the store said after this call. */
  #review(): Promise<void> {
    return this.#reviewing.run().catch(() => {});
  }

  async #fit(): Promise<void> {
    for (const kept of this.#kept.values()) kept.asked = false;
    const { replies, sources } = await this.#needs.current();
    const wanted = new Set(replies.map((route) => this.#keepReplies(route)));
    for (const source of sources) {
      const { tenant, pipeline, topic, from } = source;
      const own = `source.${hash('sha256', JSON.stringify([tenant, pipeline])).slice(0, 12)}`;
      const kept = this.#keep(JSON.stringify(source), () => ({
        ...{ broker: 'kafka', channels: [topic], group: source.group ?? this.groupOf(own), tenant },
        from: from === 'latest' ? 'pinned' : 'earliest',
        route: submitter(this.hub, tenant, pipeline, topic),
      }));
      wanted.add(kept);
    }
    for (const [name, kept] of this.#kept) {
      if (wanted.has(kept) || kept.asked) continue;
      this.#kept.delete(name);
      // Not awaited, as a handler that is ending may itself wait for a review.
      void kept.listener.close().then(() => this.#listeners.delete(kept.listener));
    }
  }
}
