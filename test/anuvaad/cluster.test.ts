import { expect, test } from 'vitest';
import { straysOf, until } from '../brokers/support.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { startReceiver, subscribe } from '../webhooks/support.js';
import { clientOf, pdf, startEdge } from './support.js';

describeWith('kafka', 'Anuvaad jobs', (address) => {
  describeWith('postgres', 'on two nodes', (postgres) => {
    test('are run, found and interrupted through either, outlive one, and reach native webhooks', async () => {
      const flags = ['--db', await freshDatabase(postgres)];
      const edge = await startEdge(address, { WF: ['FILE-CONVERTER', 'BLOCK-MERGER'] }, {}, { flags });
      const env = { KAFKA_BOOTSTRAP_SERVER_HOST: address };
      const second = await startServer({}, { flags, env, project: edge.server.project });
      const other = clientOf(second);
      const receiver = await startReceiver();
      await subscribe(second, receiver, { events: ['job.completed', 'job.failed', 'job.cancelled'] });
      const startThere = async () =>
        (await other.post('async/initiate', { workflowCode: 'WF', files: [pdf] })).body.jobID;
      const [here, stopped, there, broken] = [
        await edge.start('WF'),
        await edge.start('WF'),
        await startThere(),
        await startThere(),
      ];

      for (const jobID of [here, stopped, there, broken])
        await edge.send('FILE-CONVERTER.out', await edge.answer(jobID, 0));
      // While the second node joins the group, a record may be read, and recorded as a repeat, more than once.
      await until(async () => expect(new Set((await straysOf(second)).map(({ job }) => job)).size).toBe(4));
      await other.post('interrupt', { jobIDs: [stopped] });
      await edge.answer(here, 1);
      await other.when(here, { status: 'COMPLETED' });
      await edge.request(broken, 1);
      await second.stop();
      await edge.answer(there, 1);
      await edge.send('errors', { jobID: broken, errorID: 'e' });

      await edge.when(there, { status: 'COMPLETED', taskDetails: [{ stepOrder: 0 }, { stepOrder: 1 }] });
      const told = () => Object.fromEntries(receiver.events().map(({ type, data }) => [data.externalId, type]));
      const ends = {
        [here]: 'job.completed',
        [there]: 'job.completed',
        [stopped]: 'job.cancelled',
        [broken]: 'job.failed',
      };
      await until(() => expect(told()).toEqual(ends));
    }, 180_000);
  });
});
