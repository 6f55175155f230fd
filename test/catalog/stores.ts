import { describe } from 'vitest';
import { usePostgres } from '../support/store.js';

/** Defines the tests once for each database. @param withPostgres Calls its argument with a server's URL. */
export function onBothStores(withPostgres, define) {
  describe('on SQLite', () => {
    usePostgres(undefined);
    define();
  });
  withPostgres((url) => {
    usePostgres(url);
    define();
  });
}
