import { describe, inject } from 'vitest';

/**
 * A suite that needs a real server, whose URL `define` is given. Write the server's name as a literal in the test file:
 * that is how the global setup knows to start it. Suites share the server, so each makes up its own names in it.
 */
export function describeWith(server, title, define) {
  const url = inject('servers')[server];
  describe.skipIf(!url && process.env.CI !== 'true')(title, () => {
    if (!url && process.env.CI === 'true') throw new Error(`${server} was not started for this suite`);
    define(url);
  });
}
