import { expect, test } from 'vitest';
import { dropUnusedPins } from '../../src/store/pins.js';
import { Retention } from '../../src/store/retention.js';
import { openHub } from '../hub/support.js';
import { startServer } from '../support/serve.js';
import { startStub } from '../support/stub.js';
import { texts } from './support.js';

const hourMs = 3_600_000;

test("on a server, a script's URL keeps its text for a job across a restart", async () => {
  const stub = await startStub(
    (_call, { calls }) => `function onProcessTask(e) { e.rootDocument.getField('V').add(${calls.length}); }`,
  );
  const scripted = (id) => ({ id, documentWorker: { scripts: [{ url: stub.url }] } });
  const server = await startServer({ 'millrace.yaml': { fetch: { allow: [new URL(stub.url).host] } } });
  await server.register('p', {
    steps: [scripted('first'), { id: 'hold', wait: { signal: 'go' } }, scripted('second')],
  });
  const { id } = await server.submit('p');
  await expect.poll(async () => (await server.job(id)).awaiting, { timeout: 60_000 }).toEqual(['go']);
  await server.kill();
  await server.start();
  await server.ok('POST', `/v1/jobs/${id}/signals/go`, {});
  expect(texts((await server.ended(id)).document, 'V')).toEqual(['1', '1']);
});

test("a version's pins are for one period, and go with its last job", async () => {
  const { hub, register, submit, ended, parked } = await openHub();
  const version = await register({ steps: [{ id: 'one', set: 1 }] });
  const key = await submit(version);
  await ended(key);
  await parked();
  const { id, job } = await hub.reader.read(key);
  const [own, earlier] = [job.created.at, job.created.at - hourMs].map(version.pinsAt);
  await own.add('name', Buffer.from('own'));
  await earlier.add('name', Buffer.from('earlier'));
  const left = async (before) => {
    await dropUnusedPins(hub.database, before);
    return Promise.all([own, earlier].map(async (pins) => (await pins.get('name'))?.toString()));
  };
  expect(await left(job.created.at - hourMs)).toEqual(['own', 'earlier']);
  expect(await left(job.created.at + hourMs)).toEqual(['own', undefined]);
  await new Retention(hub.database).dropJob(id);
  expect(await left(job.created.at + hourMs)).toEqual([undefined, undefined]);
});
