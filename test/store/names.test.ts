import { expect, test } from 'vitest';
import { sql } from '../../src/store/sql.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { commitOf, openStore, writeOf } from './support.js';

function contract() {
  test('a job that is refused for one name leaves its other to the next, or free', async () => {
    const store = await openStore();
    const first = store.firstJobId;
    const submit = async (...jobs) => {
      const writes = jobs.map(([id, ...names]) => writeOf(first + id, 1, 1, { names }));
      return (await store.commit(commitOf({ jobs: writes }))).map((outcome) => outcome.namesake);
    };
    const [one, three] = [`job-${first + 1}`, `job-${first + 3}`];
    expect(await submit([1, '["a"]'])).toEqual([undefined]);
    expect(await submit([2, 'b', '["a"]'], [3, 'b'], [4, 'b', 'c'], [5, 'd', '["a"]'])).toEqual([
      one,
      undefined,
      three,
      one,
    ]);
    expect(await store.database.all(sql`SELECT name, job_id - ${first} AS job FROM names ORDER BY job_id`)).toEqual([
      { name: '["a"]', job: 1 },
      { name: 'b', job: 3 },
    ]);
  });
}

contract();
describeWith('postgres', 'on PostgreSQL', (url) => {
  usePostgres(url);
  contract();
});
