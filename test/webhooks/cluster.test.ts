import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { reply } from '../support/stub.js';
import { eventsOfTwoSteps, jobOf, startReceiver, submitMany, subscribe, twoSteps, until } from './support.js';

describeWith('postgres', 'webhooks in a cluster', (postgres) => {
  async function startNodes(count, files = {}) {
    const url = await freshDatabase(postgres);
    const nodes = await Promise.all(Array.from({ length: count }, () => startServer(files, { flags: ['--db', url] })));
    await nodes[0].register('p', twoSteps);
    return { url, nodes };
  }

  test('a subscription is answered only once every node has it, and each event is sent once', async () => {
    const [{ nodes }, receiver] = await Promise.all([startNodes(2), startReceiver()]);
    const [first, second] = nodes;
    second.running.child.kill('SIGSTOP');
    let answered = false;
    const making = subscribe(first, receiver).finally(() => {
      answered = true;
    });
    await until(async () => (await first.ok('GET', '/v1/webhooks')).webhooks.length === 1);
    await submitMany(first, 1);
    expect(answered).toBe(false);
    second.running.child.kill('SIGCONT');
    const hook = await making;
    const ids = (await Promise.all([submitMany(second, 60), submitMany(first, 60)])).flat();
    await hook.drained();
    for (const id of ids) {
      expect(receiver.calls.flatMap(({ body }) => (jobOf(body) === id ? body.type : []))).toEqual(eventsOfTwoSteps);
    }
    await second.ok('DELETE', hook.path);
    expect((await first.call('GET', hook.path)).status).toBe(404);
  });

  test('another node takes over from one that is killed while sending', async () => {
    let up = false;
    const receiver = await startReceiver(() => (up ? undefined : reply(500)));
    const { url, nodes } = await startNodes(1);
    const hook = await subscribe(nodes[0], receiver);
    const ids = await submitMany(nodes[0], 100);
    await until(() => receiver.calls.length >= 100);
    const heir = await startServer({}, { flags: ['--db', url] });
    const client = new pg.Client(url);
    await client.connect();
    onTestFinished(() => client.end());
    expect((await client.query('SELECT subscription FROM millrace.outbox_leases')).rows).toEqual([
      { subscription: hook.id },
    ]);
    await nodes[0].kill();
    up = true;
    await until(async () => (await heir.ok('GET', hook.path)).pending === 0);
    for (const id of ids) expect(receiver.typesOf(id)).toEqual(eventsOfTwoSteps);
  });

  test('dead letters, replay, paging and pruning work on PostgreSQL', async () => {
    let refusing = true;
    const receiver = await startReceiver(({ body }) => (refusing && body.data.step === 's3' ? reply(400) : undefined));
    const [server] = (await startNodes(1, { 'millrace.yaml': { webhooks: { log: { entries: 2 } } } })).nodes;
    await server.register('p', { steps: Array.from({ length: 40 }, (_, n) => ({ id: `s${n}`, set: n })) });
    const hook = await subscribe(server, receiver, { retryFor: '100ms' });
    await submitMany(server, 3);
    await hook.drained();
    const dead = await hook.deliveries('?status=dead');
    expect(dead).toHaveLength(3);
    expect(await hook.deliveries(`?job=${dead[0].job}&limit=7`)).toHaveLength(7);
    refusing = false;
    expect(await server.ok('POST', `${hook.path}/discard`, { job: dead[0].job })).toEqual({ count: 1 });
    expect(await server.ok('POST', `${hook.path}/deliveries/${dead[1].id}/replay`)).toEqual({ count: 1 });
    await hook.drained();
    expect(receiver.taken).toHaveLength(3 * 41 + 1);
    await server.stop();
    await server.start();
    await until(async () => (await hook.deliveries()).length === 3);
    expect(await hook.deliveries('?status=dead')).toEqual([dead[2]]);
  });
});
