import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Admin } from '@platformatic/kafka';
import { Brokers } from '../../dist/index.js';
import { startChild } from '../harness/children.js';
import { startMeasuredNode } from '../harness/measure.js';
import { main } from '../harness/millrace.js';
import { atLeast, figure, quantity } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { figuresWith } from '../harness/servers.js';
import { waitUntil } from '../harness/wait.js';
import { documentOf } from '../workload/documents.js';

export const title = 'documents of 1 KB from a topic, through request and reply, to a topic, beside a bare relay';

const relayProgram = fileURLToPath(new URL('../peers/programs/kafka-relay.js', import.meta.url));

export function run({ scaled }) {
  return figuresWith('kafka', async (address) => {
    const count = scaled(50_000);
    // The broker's compiler needs warming, or the first to run would lose.
    await measure(address, count, startRelay);
    const bare = await measure(address, count, startRelay);
    const ours = await measure(address, count, startMillrace);
    const rate = (label, { seconds, cpuSeconds, peakMegabytes }) =>
      figure(label, count / seconds, 'documents/s', {
        note: `${quantity((cpuSeconds / count) * 1e6, 'µs')} of CPU each, ${quantity(peakMegabytes, 'MB')}`,
      });
    const share = figure('millrace / relay', (bare.seconds / ours.seconds) * 100, '%', { target: atLeast(50) });
    return [rate('relay', bare), rate('millrace', ours), share];
  });
}

function startRelay(address, name, folder) {
  return startMeasuredNode([relayProgram, address, name, 'relay'], { folder });
}

function startMillrace(address, name, folder) {
  const steps = [
    { id: 'ask', kafka: { topic: `${name}.requests`, reply: { topic: `${name}.replies` } } },
    { id: 'tell', kafka: { topic: `${name}.out`, value: '${steps.ask}' } },
  ];
  mkdirSync(join(folder, 'pipelines'));
  writeFileSync(
    join(folder, 'pipelines/bench.json'),
    JSON.stringify({ source: { kafka: { topic: `${name}.in` } }, steps }),
  );
  writeFileSync(join(folder, 'millrace.yaml'), JSON.stringify({ kafka: { brokers: [address] } }));
  return startMeasuredNode([main, 'serve', '--port', '0', '--pipelines', 'pipelines'], { folder });
}

/** Times from the first document in to the last one out, once one has shown that every group has formed. */
async function measure(address, count, start) {
  const name = `bench-${randomUUID()}`;
  const topics = ['in', 'requests', 'replies', 'out'].map((part) => `${name}.${part}`);
  const admin = new Admin({ clientId: 'bench', bootstrapBrokers: [address] });
  const brokers = new Brokers({ kafka: { brokers: [address] } });
  await admin.createTopics({ topics, partitions: 1 });
  const service = startChild(process.execPath, [relayProgram, address, name, 'service']);
  const arrived = new Set();
  const reader = await brokers.consume(
    { broker: 'kafka', channels: [topics[3]], group: name, onTrouble() {} },
    async (all) => {
      for (const { value } of all) arrived.add(JSON.parse(value).id);
    },
  );
  const values = Array.from({ length: count + 1 }, (_, id) => JSON.stringify(documentOf(id)));
  try {
    return await withScratch(async (folder) => {
      const child = start(address, name, folder);
      const pass = async (from, to) => {
        for (let at = from; at < to; at += 2000) {
          const some = values.slice(at, Math.min(to, at + 2000));
          await Promise.all(some.map((value) => brokers.publish('kafka', { channel: topics[0], value })));
        }
        await waitUntil(() => arrived.size === to, { name: 'the documents', child, timeoutMs: 600_000 });
      };
      await pass(0, 1);
      const startedAt = performance.now();
      await pass(1, count + 1);
      const seconds = (performance.now() - startedAt) / 1000;
      child.process.kill('SIGTERM');
      return { ...(await child.measured), seconds };
    });
  } finally {
    await Promise.all([service.stop(), reader.close(), brokers.close()]);
    await admin.deleteTopics({ topics });
    await admin.close();
  }
}
