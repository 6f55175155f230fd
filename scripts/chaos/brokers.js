// Steps that ask services over Kafka and RabbitMQ, and the faults of those brokers.
import { setTimeout as sleep } from 'node:timers/promises';
import { Admin } from '@platformatic/kafka';
import { Brokers } from '../../dist/index.js';
import { killServer, restartServer } from '../services/servers.js';

const [requests, replies] = ['chaos-requests', 'chaos-replies'];

/** One job in five asks. The service answers some requests twice, each time differently, and some late. */
const asking = (broker, server, place, remainder) => async (world) => {
  const { url } = await world.server(server);
  world.config[broker] = broker === 'kafka' ? { brokers: [url] } : { url };
  if (broker === 'kafka')
    await administer(url, (admin) => admin.createTopics({ topics: [requests, replies], partitions: 6 }));
  const brokers = new Brokers(world.config);
  const asked = new Map();
  let serial = 0;
  async function answer(request) {
    const { n } = JSON.parse(request.value);
    const token = request.properties?.correlationId ?? request.header('correlation-id');
    if (asked.has(n)) world.repeated++;
    else asked.set(n, { tokens: new Set(), serials: [] });
    const { tokens, serials } = asked.get(n);
    tokens.add(token);
    if (world.random() < 0.05) await sleep(world.random() * 500);
    for (let copies = world.random() < 0.1 ? 2 : 1; copies > 0; copies--) {
      serials.push(++serial);
      const echo = { headers: { 'correlation-id': token }, properties: { correlationId: token } };
      await brokers.publish(broker, { channel: replies, value: `${serial}`, ...echo });
    }
  }
  const consuming = { broker, channels: [requests], group: 'service', member: 'service', onTrouble() {} };
  await (await brokers.consume(consuming, (all) => Promise.all(all.map(answer)))).ready;
  const step = { [broker]: { [place]: requests, value: { n: '${doc.n}' }, reply: { [place]: replies } } };
  return {
    // With one attempt and no lease, a lost request or reply leaves its job stuck.
    steps: [{ id: broker, when: `\${doc.n % 5 === ${remainder}}`, ...step, retry: { attempts: 1 }, into: broker }],
    *check({ document: { n, [broker]: taken } }) {
      if (n % 5 !== remainder) return;
      if (!asked.get(n)?.serials.includes(taken)) yield `${broker} never answered it with ${taken}`;
      if (asked.get(n)?.tokens.size > 1) yield `${broker} was asked under several tokens`;
    },
    async begin() {
      await world.call('PUT', `/v1/pipelines/${server}`, { steps: [{ id: broker, ...step }] });
    },
  };
};

async function administer(url, act) {
  const admin = new Admin({ clientId: 'chaos', bootstrapBrokers: [url] });
  await act(admin).finally(() => admin.close());
}

let probes = 0;

/** The time until a few new requests have been answered. */
async function recovery(world, server) {
  const since = performance.now();
  const probe = async () => {
    const { id } = await world.call('POST', `/v1/pipelines/${server}/jobs`, { n: --probes });
    const answered = async () => (await world.call('GET', `/v1/jobs/${id}`)).status === 'completed';
    await world.until(`a reply over ${server}`, answered);
  };
  await Promise.all(Array.from({ length: 12 }, probe));
  return performance.now() - since;
}

/** A crash, and an outage of some seconds. Recovery counts from when the broker is back. */
const crash = (server) => async (world) => {
  await killServer(world.servers[server]);
  await sleep(1000 + world.random() * 4000);
  await restartServer(world.servers[server]);
  return recovery(world, server);
};

let partitions = 6;

/** With more partitions, every member of both groups is dealt others. */
async function rebalance(world) {
  partitions++;
  const topics = [requests, replies].map((name) => ({ name, count: partitions, assignments: null }));
  await administer(world.servers.kafka.url, (admin) => admin.createPartitions({ topics }));
  // Members look for new partitions every two seconds.
  await sleep(2500);
  return 2500 + (await recovery(world, 'kafka'));
}

export const brokerParts = [asking('kafka', 'kafka', 'topic', 2), asking('amqp', 'rabbitmq', 'queue', 3)];

export const brokerFaults = { kafka: crash('kafka'), rabbitmq: crash('rabbitmq'), rebalance };
