import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { endedBadly } from '../harness/children.js';
import { startMeasuredNode } from '../harness/measure.js';
import { runMillrace } from '../harness/millrace.js';
import { figure, quantity } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { figuresWith } from '../harness/servers.js';
import { documentOf } from '../workload/documents.js';
import { writeInput } from '../workload/input.js';

export const title = 'records of 1 KB into a real OpenSearch, beside bare _bulk calls';

const bareProgram = fileURLToPath(new URL('../peers/programs/bare-bulk.js', import.meta.url));
const chunksEach = 20;

const chunked = (count) => (id) => ({
  id,
  chunks: Array.from({ length: count }, (_, position) => documentOf(id * chunksEach + position)),
});

export function run({ scaled, folder }) {
  return figuresWith('opensearch', async (url) => {
    const count = scaled(2500);
    const records = count * chunksEach;
    const documents = { url, records, input: await writeInput(folder, records) };
    // The server's compiler needs warming, or the first to run would lose.
    await withIndex(url, (name) => runBare({ ...documents, name }));
    const figures = await compare('documents', documents);
    const index = { documents: '${doc.chunks}' };
    const chunks = { url, records, index, input: await writeInput(folder, count, { document: chunked(chunksEach) }) };
    const shorten = async (name) => {
      const input = await writeInput(folder, count, { document: chunked(chunksEach / 2) });
      const { seconds } = await runCommand({ ...chunks, name, input, records: records / 2 });
      return [figure('chunks: half rewritten, half removed', records / seconds, 'records/s')];
    };
    return [...figures, ...(await compare('chunks', chunks, shorten))];
  });
}

async function compare(label, work, afterwards = async (_name) => []) {
  const rate = (runner, { seconds, cpuSeconds, peakMegabytes }) =>
    figure(`${label}: ${runner}`, work.records / seconds, 'records/s', {
      note: `${quantity((cpuSeconds / work.records) * 1e6, 'µs')} of CPU each, ${quantity(peakMegabytes, 'MB')}`,
    });
  const bare = await withIndex(work.url, (name) => runBare({ ...work, name }));
  return withIndex(work.url, async (name) => {
    const ours = await runCommand({ ...work, name });
    const share = figure(`${label}: millrace / bare`, (bare.seconds / ours.seconds) * 100, '%');
    return [rate('bare', bare), rate('millrace', ours), share, ...(await afterwards(name))];
  });
}

function runBare({ url, name, input, records }) {
  return withScratch(async (folder) => {
    const result = await startMeasuredNode([bareProgram, url, name, input], { folder }).measured;
    if (result.status !== 0) throw endedBadly('bare', result);
    await verifyCount(url, name, records);
    return result;
  });
}

function runCommand({ url, name, input, records, index }) {
  const steps = [{ id: 'save', index: { service: 'search', name, ...index } }];
  const pipeline = { services: { search: { url } }, steps, output: { id: '${doc.id}' } };
  return withScratch(async (folder) => {
    const result = await runMillrace({ folder, input, pipeline });
    await verifyCount(url, name, records);
    return result;
  });
}

async function withIndex(url, use) {
  const name = `bench-${randomUUID()}`;
  await ask('PUT', `${url}/${name}`);
  try {
    return await use(name);
  } finally {
    await ask('DELETE', `${url}/${name}`);
  }
}

async function verifyCount(url, name, expected) {
  await ask('POST', `${url}/${name}/_refresh`);
  const { count } = await ask('GET', `${url}/${name}/_count`);
  if (count !== expected) throw new Error(`The index holds ${count} records, not ${expected}`);
}

async function ask(method, url) {
  const response = await fetch(url, { method });
  if (!response.ok) throw new Error(`${method} ${url}: ${await response.text()}`);
  return response.json();
}
