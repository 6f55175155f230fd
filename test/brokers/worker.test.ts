import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { configured, freshName, kafkaAt, until } from './support.js';

const code = `import { existsSync } from 'node:fs';
export async function work({ n, hold, bad }, { heartbeat, task }) {
  if (bad) throw Object.assign(new Error('cannot read it'), { retry: false });
  heartbeat({ step: task.step });
  while (hold && !existsSync('open')) await new Promise((go) => setTimeout(go, 50));
  return { next: n + 1n };
}`;

describeWith(['kafka', 'rabbitmq'], 'a worker on a broker', (address, url) => {
  test.each([
    ['kafka', 'topic'],
    ['amqp', 'queue'],
  ])('answers, reports and fails on %s, and leaves its request when stopped', async (broker, word) => {
    const server = await startServer({
      ...configured({ kafka: { brokers: [address] }, amqp: { url } }),
      'code.mjs': code,
    });
    const make = () => (broker === 'kafka' ? kafkaAt(address).topic() : freshName());
    const [requests, replies] = [await make(), await make()];
    const start = () => server.project.start(['worker', requests, './code.mjs#work', '--broker', broker]);
    const worker = start();
    await server.register('p', {
      steps: [{ id: 'ask', [broker]: { [word]: requests, reply: { [word]: replies } }, into: '.' }],
    });
    const submit = (more) =>
      server.ok('POST', '/v1/pipelines/p/jobs', `{"n":12345678901234567890,${more}}`, {
        'content-type': 'application/json',
      });
    const [bad, held] = [await submit('"bad":true'), await submit('"hold":true')];
    expect((await server.ended(bad.id)).error).toMatchObject({
      attempts: 1,
      message: expect.stringContaining('cannot read it'),
    });
    await until(async () => expect((await server.job(held.id)).tasks[0].progress).toEqual({ step: 'ask' }));
    await until(() => {
      worker.child.kill('SIGTERM');
      expect(worker.child.exitCode).toBe(0);
    });
    server.project.write('open', '');
    start();
    expect((await server.ended(held.id)).tasks).toHaveLength(1);
    expect((await server.call('GET', `/v1/jobs/${held.id}`)).text).toContain('"next":12345678901234567891');
  });
});
