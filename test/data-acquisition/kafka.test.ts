import { expect, test } from 'vitest';
import { freshName, kafkaAt } from '../brokers/support.js';
import { onBothStores } from '../catalog/stores.js';
import { hostOf, sha256 } from '../files/helpers.js';
import { startGuarded } from '../server/tenants.js';
import { describeWith } from '../support/servers.js';
import { reply, startStub } from '../support/stub.js';
import { acquire, configOf, dataSetOf, ended, jobOf, orgA, orgB, requestOf, until } from './support.js';

const headersOf = (record) => Object.fromEntries([...record.headers].map(([name, bytes]) => [name, String(bytes)]));

describeWith('kafka', 'on topics', (address) =>
  onBothStores(
    (define) => describeWith('postgres', 'on PostgreSQL', define),
    () => {
      test('lost, repeated and reordered messages do no harm', async () => {
        const kafka = kafkaAt(address);
        const make = (stage, partitions = 1) => kafka.topic({ name: `${freshName()}.${stage}`, partitions });
        const [validation, downloader, metaparser, status, answers] = await Promise.all(
          ['validation', 'downloader', 'metaparser', 'status', 'answers'].map((name) => make(name, 2)),
        );
        const stages = [validation, downloader, metaparser];
        await Promise.all(stages.map((topic) => kafka.topic({ name: `${topic}.passed` })));
        const stub = await startStub(({ path }) => (path === '/gone' ? reply(404) : `n,path\n1,${path}\n`));
        const settings = { kafka: { validation, downloader, metaparser, status }, lease: '3s', attempts: 20 };
        const { server, as } = await startGuarded(configOf(settings, { kafka: { brokers: [address] } }));
        const env = { MILLRACE_URL: server.url, MILLRACE_TOKEN: (await as('work', '*')).token };
        for (const [topic, ...step] of [
          [validation, 'script', '--with', 'return true'],
          [downloader, 'fetch', '--allow', hostOf(stub), '--any-tenant'],
          [metaparser, 'inspect', '--any-tenant'],
        ])
          server.project.start(['worker', `${topic}.passed`, ...step, '--broker', 'kafka'], { env });

        // Between the server and the workers, the first request and the first result of each stage are lost.
        const seen = new Set();
        const isFirst = (way, headers) => {
          const key = way + headers['correlation-id'].replace(/-\d+\.\w+/, '');
          return !seen.has(key) && seen.add(key);
        };
        const publish = (topic, { value }, headers) => kafka.producer.publish({ topic, value, headers });
        kafka.read(stages, {}, async (records) => {
          for (const record of records) {
            const headers = { ...headersOf(record), 'reply-to': answers };
            if (!isFirst('request', headers))
              await Promise.all([1, 2].map(() => publish(`${record.topic}.passed`, record, headers)));
          }
        });
        // All that was ever said of a request comes again, newest first, with each message that gets through.
        const said = [];
        kafka.read(answers, {}, async (records) => {
          for (const record of records) {
            const headers = headersOf(record);
            said.unshift(record);
            if (!headers['millrace-outcome'] && isFirst('result', headers)) continue;
            const job = headers['correlation-id'].slice(0, 36);
            const all = said.filter((each) => headersOf(each)['correlation-id'].startsWith(job));
            await Promise.all(all.map((each) => publish(status, each, headersOf(each))));
          }
        });

        await kafka.publish(status, ['nonsense']);
        const paths = ['/a.csv', '/b.csv', '/c.csv', '/gone'];
        const requests = await Promise.all(
          paths.map((path, n) => acquire(server, stub.url + path, { orgUUID: n % 2 ? orgB : orgA })),
        );
        const order = ['NEW', 'VALIDATED', 'DOWNLOADED', 'FINISHED'];
        const watched = [];
        await until(async () => {
          watched.push(order.indexOf((await requestOf(server, requests[0])).state));
          expect(watched.at(-1)).toBe(3);
        });
        expect(watched).toEqual(watched.toSorted());
        const done = await Promise.all(requests.map((request) => ended(server, request)));
        expect(done.pop()).toMatchObject({ state: 'ERROR', reason: expect.stringContaining('404') });
        for (const [n, request] of done.entries()) {
          const content = `n,path\n1,${paths[n]}\n`;
          expect(request).toMatchObject({ state: 'FINISHED', idInObjectStore: sha256(content) });
          const record = await dataSetOf(server, request);
          expect(record).toMatchObject({ orgUUID: request.orgUUID, recordCount: 1, dataSample: 'n,path' });
          expect((await server.call('GET', new URL(record.targetUri).pathname)).text).toBe(content);
          const { tasks } = await jobOf(server, request);
          for (const stage of ['validate', 'download', 'parse']) {
            const statuses = tasks.filter(({ step }) => step === stage).map((task) => task.status);
            expect(statuses[0]).toBe('timedOut');
            expect(statuses.filter((each) => each === 'completed')).toHaveLength(1);
          }
        }
        expect(await server.ok('GET', '/rest/datasets/count')).toBe(3);
      }, 180_000);
    },
  ),
);
