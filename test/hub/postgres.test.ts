import { readdirSync } from 'node:fs';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';

describeWith('postgres', 'on PostgreSQL', async (url) => {
  usePostgres(url);
  const suites = readdirSync(import.meta.dirname).filter((name) => /(?<!^postgres)\.test\.ts$/.test(name));
  for (const name of suites) await import(`${import.meta.dirname}/${name}`);
});
