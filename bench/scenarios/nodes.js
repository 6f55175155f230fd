import { setTimeout as sleep } from 'node:timers/promises';
import { asClients } from '../harness/clients.js';
import { startNodes } from '../harness/nodes.js';
import { withPostgres } from '../harness/postgres.js';
import { atLeast, figure } from '../harness/report.js';
import { withScratch } from '../harness/scratch.js';
import { expectEqual } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from '../workload/documents.js';
import { annotated, referencePipeline, referenceSteps } from '../workload/pipelines.js';

export const title = 'three nodes against one, each with a cap on its calls to a slow service';

const serviceMs = 200;
const concurrencyPerNode = 32;
const documentsPerNode = 1500;
const clients = 16;

export function run({ scaled }) {
  return withPostgres(async (postgres) => {
    const rates = [];
    const figures = [];
    for (const nodes of [1, 3]) {
      const { stepsPerSecond, mostInFlight } = await measure(postgres, nodes, nodes * scaled(documentsPerNode));
      if (mostInFlight > nodes * concurrencyPerNode) throw new Error(`${mostInFlight} calls were in flight at once`);
      rates.push(stepsPerSecond);
      const note = `at most ${mostInFlight} calls of ${serviceMs} ms at once`;
      figures.push(figure(nodes === 1 ? 'one node' : 'three nodes', stepsPerSecond, 'steps/s', { note }));
    }
    return [...figures, figure('three / one', rates[1] / rates[0], 'x', { target: atLeast(2.7) })];
  });
}

/** Every document is sent to the first node. */
function measure(postgres, nodeCount, count) {
  return withScratch((folder) =>
    withStub({ kind: 'slow', serviceMs, watchMs: 3_600_000 }, async (stub) => {
      const { url: db } = await postgres.createDatabase();
      const nodes = await startNodes(nodeCount, { folder, db, config: { cluster: { concurrencyPerNode } } });
      const [first] = nodes;
      await first.call('PUT', '/v1/pipelines/bench', referencePipeline(stub));
      const ids = [];
      // The first call builds the corpus.
      documentOf(0);
      const startedAt = performance.now();
      await asClients(clients, 0, count, async (id) => {
        ids[id] = (await first.call('POST', '/v1/pipelines/bench/jobs', documentOf(id))).id;
      });
      while ((await first.call('GET', '/v1/jobs?status=running&limit=1')).total > 0) await sleep(100);
      const seconds = (performance.now() - startedAt) / 1000;

      await asClients(clients, 0, count, async (id) => {
        const { document } = await nodes.at(-1).call('GET', `/v1/jobs/${ids[id]}`);
        expectEqual(`document ${id}`, document, annotated(documentOf(id)));
      });
      const steps = count * referenceSteps.length;
      expectEqual('number of calls', await stub.calls(), steps);
      await Promise.all(nodes.map(({ child }) => child.stop()));
      return { stepsPerSecond: steps / seconds, mostInFlight: (await stub.report()).mostInFlight };
    }),
  );
}
