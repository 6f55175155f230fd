import { beforeEach, inject, onTestFinished } from 'vitest';
import { freshDatabase } from './servers-database.js';

/** With MILLRACE_TEST_STORE=postgres, every server and hub of the tests keeps its data there. */
let server = process.env.MILLRACE_TEST_STORE === 'postgres' ? inject('servers').postgres : undefined;
const databases = new Map();

/** Has the tests of the suite that is being defined do so, whatever the environment says. */
export function usePostgres(url) {
  beforeEach(() => {
    const before = server;
    server = url;
    return () => {
      server = before;
    };
  });
}

export const onPostgres = () => server !== undefined;

/** The URL of the database that stands in for a data folder during this test, or nothing on SQLite. */
export async function databaseFor(folder) {
  if (server && !databases.has(folder)) {
    databases.set(folder, freshDatabase(server));
    onTestFinished(() => void databases.delete(folder));
  }
  return databases.get(folder);
}
