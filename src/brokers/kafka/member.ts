import { hash } from 'node:crypto';
import {
  type ClusterMetadata,
  ConnectionPool,
  Consumer,
  FetchIsolationLevels,
  ListOffsetTimestamps,
} from '@platformatic/kafka';
import { BrokerError } from '../error.js';
import { pause, retryDelayMs, Span, type Supervisor } from '../subscription.js';
import { assignInTurn } from './assign.js';
import { brokerSaid, clientOptions, explainer } from './client.js';
import { guided } from './directory.js';
import { Partition } from './partition.js';
import { type KafkaHandler, type Pace, Reading } from './reading.js';
import type { KafkaSettings } from './settings.js';

interface Plan extends Pace {
  settings: KafkaSettings;
  topics: string[];
  group: string;
  member: string | undefined;
  from: 'earliest' | 'latest';
  handler: KafkaHandler;
}

/** A crashed member's partitions move after `sessionTimeout`. The client waits 30 s for a join. */
const groupTimes = { heartbeatInterval: 1000, sessionTimeout: 10_000, rebalanceTimeout: 20_000 };
const everyMs = { commit: 200, survey: 2000 };
/** How long a last commit or a farewell may take. */
const partingMs = 5000;

/** One stay in a consumer group. It ends when the coordinator is lost, or topics or partitions come or go. */
export class Member {
  readonly #client: Consumer;
  readonly #stay: Span;
  /** Lasts from one rebalance to the next. */
  #generation: Span | undefined;
  /** The topics as they were when it began. One that is made again has another id. */
  #topics: ClusterMetadata['topics'] = new Map();

  /** @param startOffsets For `from: latest`: each topic's end when first seen. It outlasts this member. */
  constructor(
    private readonly plan: Plan,
    private readonly startOffsets: Map<string, bigint[]>,
    private readonly supervisor: Supervisor,
  ) {
    this.#stay = new Span(supervisor.signal);
    this.#client = new Consumer({
      ...clientOptions(plan.settings),
      ...groupTimes,
      groupId: plan.group,
      protocols: [{ name: 'roundrobin', version: 0 }],
      partitionAssigner: assignInTurn,
    });
    guided(this.#client, plan.settings);
    this.#client.on('error', this.#stay.end);
    // The client sends no more heartbeats after one has failed.
    this.#client.on('consumer:heartbeat:error', ({ error }) => this.#stay.end(error));
    this.#client.on('consumer:group:join', () => this.#generation?.end());
  }

  async run(): Promise<void> {
    const { signal, ended, end } = this.#stay;
    await Promise.race([this.#join().catch(end), ended]);
    for (let failures = 0; !signal.aborted; ) {
      const error = await this.#readGeneration();
      if (error === undefined) failures = 0;
      else {
        this.supervisor.report(error);
        await pause(retryDelayMs(failures++), signal);
      }
    }
    await briefly(new Promise((resolve) => this.#client.leaveGroup(false, resolve)));
    await briefly(this.#client.connections.close());
    if (this.#stay.error) throw this.#stay.error;
  }

  async #join(): Promise<void> {
    const found = await this.#survey();
    for (const topic of this.plan.topics) {
      if (!found.has(topic)) {
        this.supervisor.report(new BrokerError('missing', `Kafka: waiting for topic ${topic}`));
        this.startOffsets.set(topic, []);
      } else if (this.plan.from === 'latest' && !this.startOffsets.has(topic)) {
        this.startOffsets.set(topic, (await this.#client.listOffsets({ topics: [topic] })).get(topic) ?? []);
      }
    }
    this.#watch(found).catch(this.#stay.end);
    if (found.size === 0) {
      this.supervisor.ready();
      return this.#stay.ended;
    }
    // Taking a place keeps its partitions, so a member that would read other ones must not.
    const { member } = this.plan;
    if (member) this.#client.groupInstanceId = `${member}-${hash('sha1', String([...found])).slice(0, 8)}`;
    this.#client.topics.trackAll(...found.keys());
    // The first group of a cluster waits for the offsets' topic to be made.
    for (let failures = 0; !this.#stay.signal.aborted; failures++) {
      try {
        return void (await this.#client.joinGroup({}));
      } catch (error) {
        if (!brokerSaid(error, 'COORDINATOR_NOT_AVAILABLE', 'COORDINATOR_LOAD_IN_PROGRESS') || failures > 5)
          throw error;
        await pause(retryDelayMs(failures), this.#stay.signal);
      }
    }
  }

  /** The id and the number of partitions of each topic that exists. */
  async #survey(): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    // One unknown topic fails a request for several.
    for (const topic of this.plan.topics) {
      try {
        const { topics } = await this.#client.metadata({ topics: [topic], forceUpdate: true });
        found.set(topic, `${topics.get(topic)?.id} ${topics.get(topic)?.partitionsCount}`);
      } catch (error) {
        if (explainer(this.plan.settings)(error).code !== 'missing') throw error;
      }
    }
    return found;
  }

  async #watch(found: Map<string, string>): Promise<void> {
    const { signal, end } = this.#stay;
    while (!signal.aborted) {
      await pause(found.size < this.plan.topics.length ? everyMs.survey / 4 : everyMs.survey, signal);
      if (!signal.aborted && String([...(await this.#survey())]) !== String([...found])) end();
    }
  }

  /** Reads this member's partitions until the next rebalance. Gives the error that stopped it sooner, if any. */
  async #readGeneration(): Promise<unknown> {
    const span = new Span(this.#stay.signal);
    this.#generation = span;
    const options = clientOptions(this.plan.settings);
    // A waiting fetch blocks its connection, so heartbeats and commits must not share it.
    const pool = new ConnectionPool(options.clientId, options);
    const reading = new Reading(pool, span, this.plan, this.plan.handler, this.supervisor.report);
    let partitions: Partition[] = [];
    const read = async () => {
      const { brokers, topics } = await this.#client.metadata({
        topics: this.#client.topics.current,
        forceUpdate: true,
      });
      this.#topics = topics;
      const leaderOf = ({ topic, index }: Partition) => brokers.get(topics.get(topic)?.partitions[index]?.leader ?? -1);
      partitions = await this.#positions();
      // The broker that was asked may not yet have heard of a new partition, and nothing would come back to it.
      if (!partitions.every(leaderOf)) throw new BrokerError('unavailable', 'Kafka: a partition has no leader');
      await this.#commit(partitions, span);
      // Once stored, an offset goes missing only with its topic, and all of a topic that is made again is new.
      for (const { topic, index, committed } of partitions)
        if (committed >= 0n) this.startOffsets.get(topic)?.fill(0n, index, index + 1);
      this.supervisor.ready();
      for (const broker of brokers.values()) {
        const led = partitions.filter((partition) => leaderOf(partition) === broker);
        if (led.length > 0) reading.follow(broker, led).catch(span.end);
      }
      while (!span.signal.aborted) {
        await pause(everyMs.commit, span.signal);
        await this.#commit(partitions, span);
      }
    };
    read().catch(span.end);
    await span.ended;
    await briefly(pool.close());
    await reading.drain();
    await briefly(this.#commit(partitions));
    return span.error;
  }

  async #positions(): Promise<Partition[]> {
    const assigned = (this.#client.assignments ?? []).filter(({ partitions }) => partitions.length > 0);
    if (assigned.length === 0) return [];
    const topics = assigned.map(({ topic }) => topic);
    const edge = (timestamp: bigint) =>
      this.#client.listOffsets({ topics, timestamp, isolationLevel: FetchIsolationLevels.READ_UNCOMMITTED });
    const stored = await this.#client.listCommittedOffsets({ topics: assigned });
    const [starts, ends] = await Promise.all([edge(ListOffsetTimestamps.EARLIEST), edge(ListOffsetTimestamps.LATEST)]);
    return assigned.flatMap(({ topic, partitions }) =>
      partitions.map((index) => {
        const [start = 0n, end = 0n, committed = -1n, first = start] = [starts, ends, stored, this.startOffsets].map(
          (offsets) => offsets.get(topic)?.[index],
        );
        const next = committed < 0n ? first : committed;
        if (next >= start && next <= end) return new Partition(topic, index, next, committed);
        const message = `Kafka: offset ${next} of ${topic} partition ${index} is gone; reading on from ${start}`;
        this.supervisor.report(new BrokerError('skipped', message));
        return new Partition(topic, index, start, committed);
      }),
    );
  }

  /** Stores what has been handled of the partitions that are still this member's, unless `span` is over. */
  async #commit(partitions: Partition[], span?: Span): Promise<void> {
    const isOurs = ({ topic, index }: Partition) =>
      this.#client.assignments?.some((own) => own.topic === topic && own.partitions.includes(index));
    const due = partitions
      .filter((partition) => partition.handled !== partition.committed && isOurs(partition))
      .map((partition) => ({ partition, offset: partition.handled }));
    if (due.length === 0 || span?.signal.aborted) return;
    // Offsets are stored by a topic's name, so those of a deleted one would skip the records of its successor.
    const { topics } = await this.#client.metadata({ topics: this.#client.topics.current, forceUpdate: !span });
    if ([...topics].some(([name, { id }]) => id !== this.#topics.get(name)?.id)) return;
    try {
      await this.#client.commit({
        offsets: due.map(({ partition: { topic, index }, offset }) => ({
          topic,
          partition: index,
          offset,
          leaderEpoch: -1,
        })),
      });
      for (const { partition, offset } of due) partition.committed = offset;
    } catch (error) {
      // The next heartbeat hears the same, and joins again.
      if (!brokerSaid(error, 'REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID')) throw error;
    }
  }
}

/** Tidying up is worth only a short wait, and its failure costs no more than repeated records. */
async function briefly(work: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work.catch(() => {}), pause(partingMs, done.signal)]);
  done.abort();
}
