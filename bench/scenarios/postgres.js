import { withPostgres } from '../harness/postgres.js';
import { atLeast, figure } from '../harness/report.js';
import { peers } from '../peers/catalog.js';
import { runReference } from '../workload/run-reference.js';
import { race } from './reference.js';

export const title = 'the reference workload on PostgreSQL, beside DBOS on the same server and BullMQ';

export function run(options) {
  return withPostgres((postgres) => {
    async function startServer() {
      const { url, drop } = await postgres.createDatabase();
      return { addresses: { db: url }, stop: drop };
    }
    async function runOurs(count) {
      const database = await postgres.createDatabase();
      const spent = async () => [postgres.cpuSeconds(), await postgres.walBytes(), await database.bytes()];
      const before = await spent();
      const result = await runReference(count, undefined, undefined, ['--db', database.url]);
      const perStep = (await spent()).map((after, index) => (after - before[index]) / result.steps);
      await database.drop();
      return { ...result, perStep };
    }
    return race(options, {
      names: options.runners.filter((name) => ['millrace', 'bullmq', 'dbos'].includes(name)),
      peers: { bullmq: peers.bullmq, dbos: { ...peers.dbos, startServer } },
      runOurs,
      ratioTargets: { bullmq: atLeast(1.5), dbos: atLeast(10) },
      moreFigures: ({ perStep: [cpuSeconds, walBytes, bytes] }) => [
        figure('PostgreSQL, CPU per step', cpuSeconds * 1e6, 'µs'),
        figure('PostgreSQL, WAL per step', walBytes, 'bytes'),
        figure('PostgreSQL, tables and indexes per step', bytes, 'bytes'),
      ],
    });
  });
}
