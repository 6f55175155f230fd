// Rows that need a server. `drive` is the same for Millrace and for the server that stores nothing, and gives the
// outputs. What `prepare` does is not timed.
import { hash } from 'node:crypto';
import { mapAsClients } from '../../harness/clients.js';
import { documentOf } from '../../workload/documents.js';
import { annotationOf } from '../../workload/replies.js';
import { openChannel } from '../amqp.js';
import { computing, reference } from './steps.js';

const clients = 64;

async function linesOf(client, batch) {
  const lines = [];
  for await (const line of client.batches.output(batch.id)) lines.push(line);
  return lines;
}

const submit = ({ client, documents }) => client.batches.submit('bench', documents);
const outputsOf = async (client, batch) => (await linesOf(client, batch)).flatMap(({ outputs }) => outputs);
const asBatch = async (session) => outputsOf(session.client, await submit(session));

const blobs = (label, count, size) => ({
  ...{ label, count, size, steps: reference.steps, stepsEach: () => 2 },
  drive: ({ call, documents }) =>
    mapAsClients(8, documents, async ({ text }) => {
      const { $blob } = await (await call('POST', '/v1/blobs', text)).json();
      return [$blob, hash('sha256', await (await call('GET', `/v1/blobs/${$blob}`)).bytes())];
    }),
  expected: ({ text }) => Array(2).fill(hash('sha256', text)),
});

export const apiRows = {
  'api-job': {
    ...{ ...reference, label: 'API: three calls, one job a request', count: 1500 },
    drive: ({ json, documents }) =>
      mapAsClients(
        256,
        documents,
        async (doc) => (await json('POST', '/v1/pipelines/bench/jobs?wait=1m&tasks=0', doc)).document,
      ),
  },
  'api-batch': { ...reference, label: 'API: three calls, JSON Lines in and out', count: 2000, drive: asBatch },
  'api-events': {
    ...{ ...reference, label: 'API: the same, with a reader of live events', count: 2000 },
    async drive(session) {
      const events = await session.client.events({ type: 'task.completed' });
      const outputs = asBatch(session);
      let awaited = session.documents.length * reference.steps.length;
      for await (const _ of events) if (--awaited === 0) return outputs;
      throw new Error(`${awaited} events never came`);
    },
  },
  'api-read': {
    ...{ ...reference, label: 'API: reading a job with its tasks', count: 1000, stepsEach: () => 1 },
    prepare: async (session) => linesOf(session.client, await submit(session)),
    drive: ({ json }, lines) =>
      mapAsClients(clients, lines, async ({ id }) => (await json('GET', `/v1/jobs/${id}`)).document),
  },
  'api-bulk': {
    ...{ label: 'API: pause, resume and cancel in bulk, then the output', count: 2000, stepsEach: () => 3 },
    steps: [{ id: 'approval', wait: { signal: 'approved' } }],
    work: () => new Promise(() => {}),
    prepare: submit,
    async drive({ client }, batch) {
      for (const action of ['pause', 'resume', 'cancel']) await client.jobs.bulk(action, { batch: batch.id });
      return (await linesOf(client, batch)).map(({ status }) => status);
    },
    expected: () => 'cancelled',
  },
  'blobs-small': blobs('API: a blob of 1 KB, up and down', 500, 1000),
  'blobs-large': { ...blobs('API: a blob of 5 MB, up and down', 16), document: (id) => documentOf(id, 5e6) },
  worker: computing(
    '`worker`',
    3000,
    { worker: { queue: 'bench', input: { text: '${doc.text}' } } },
    ({ text }, io) => io.offer({ text }),
    {
      async drive(session) {
        const worker = session.client.work('bench', ({ text }) => annotationOf('worker', text), { concurrency: 256 });
        return asBatch(session).finally(() => worker.stop());
      },
    },
  ),
  callback: computing(
    '`http` with `callback`',
    1500,
    { http: { service: 'stub', path: '/later', body: { text: '${doc.text}', notify: '${callback}' }, callback: true } },
    ({ text }, io) => io.postAndAwait('/later', { text }),
    { drive: asBatch },
  ),
  amqp: computing(
    '`amqp` with `reply`',
    1500,
    { amqp: { queue: 'requests', value: { text: '${doc.text}' }, reply: { queue: 'replies' } } },
    ({ text }, io) => io.ask({ text }),
    {
      needsRabbitMq: true,
      async prepare({ amqpUrl }) {
        const channel = await openChannel(amqpUrl);
        await channel.consume('requests', ({ text }, { replyTo, correlationId }) =>
          channel.send(replyTo, annotationOf('amqp', text), { correlationId }),
        );
        return channel;
      },
      drive: (session, channel) => asBatch(session).finally(channel.close),
    },
  ),
};
