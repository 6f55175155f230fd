import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { freshName, kafkaAt } from '../brokers/support.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { startStub } from '../support/stub.js';
import { acquire, configOf, jobOf, requestOf } from './support.js';

async function leave(mode, settings, more = {}) {
  const server = await startServer(configOf(settings, more));
  const restart = async (next) => {
    writeFileSync(server.project.path('millrace.yaml'), JSON.stringify(configOf(next, more)['millrace.yaml']));
    await server.kill();
    await server.start();
  };
  const request = await acquire(server, 'http://source.test/a.csv');
  const { id } = await jobOf(server, request);
  await server.kill();
  writeFileSync(server.project.path('millrace.yaml'), JSON.stringify(configOf({}, more)['millrace.yaml']));
  const refused = server.project.start(['serve', '--port', '0']);
  await refused.ended;
  expect(refused.child.exitCode).toBe(2);
  expect(refused.stderr).toContain(`began with "${mode}" are still open, such as ${id}`);
  await restart(settings);
  await server.ok('POST', `/v1/jobs/${id}/cancel`, {});
  await server.ended(id);
  await restart({});
  expect((await requestOf(server, request)).state).toBe('ERROR');
}

test('"http" cannot be given up until its requests have ended', async () => {
  const { url } = await startStub(() => ({}));
  await leave('http', { http: { downloader: url, parser: url } });
});

describeWith('kafka', 'on topics', (address) => {
  test('"kafka" cannot be given up until its requests have ended', async () => {
    const kafka = kafkaAt(address);
    const topics = ['validation', 'downloader', 'metaparser', 'status'].map(async (stage) => [
      stage,
      await kafka.topic({ name: `${freshName()}.${stage}` }),
    ]);
    await leave('kafka', { kafka: Object.fromEntries(await Promise.all(topics)) }, { kafka: { brokers: [address] } });
  });
});
