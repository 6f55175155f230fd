import { expect, test, vi } from 'vitest';
import { describeWith } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { child, startConductor, task, until } from './support.js';

describeWith('postgres', 'two nodes', (url) => {
  test('share definitions, domains, limits and the runs of a family', async () => {
    const flags = ['--db', await freshDatabase(url)];
    const one = await startConductor({ flags });
    const other = await startConductor({ flags });
    await one.taskDefs({ name: 't', concurrentExecLimit: 1 });
    await one.define('kid', [task('t')]);
    await one.define('w', [task('old')]);
    await other.start('w');
    await one.define('w', [child('sub', 'kid')]);

    await vi.waitFor(async () => {
      await one.ok('GET', '/tasks/poll/batch/t?domain=a&timeout=0');
      expect(await other.ok('GET', '/tasks/queue/polldata?taskType=t')).toMatchObject([{ domain: 'a' }]);
    }, 60_000);
    const ids = [
      await other.start('w', {}, { taskToDomain: { t: 'a,b' } }),
      await other.start('w', {}, { taskToDomain: { t: 'a' } }),
    ];
    await until(async () => (await one.ok('GET', '/tasks/queue/size?taskType=t&domain=a')) === 2);
    const first = await one.poll('t', '?domain=a');
    expect(await other.ok('GET', '/tasks/poll/batch/t?domain=a')).toEqual([]);
    await other.update(first, 'COMPLETED', { n: 1 });
    await other.server.kill();
    await one.update(await one.poll('t', '?domain=a'), 'COMPLETED', { n: 1 });
    for (const id of ids) expect(await one.ended(id)).toMatchObject({ status: 'COMPLETED', output: { n: 1 } });
  });
});
