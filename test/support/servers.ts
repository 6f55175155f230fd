import { beforeAll, describe, inject } from 'vitest';
import { killServer, restartServer, startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';

/**
 * A suite that needs real servers: one name, or a list of them. `define` is given their URLs in that order. Write the
 * names as literals in the test file: that is how the global setup knows to start them. Suites share the servers, so
 * each makes up its own names in them.
 */
export function describeWith(servers, title, define) {
  const names = [servers].flat();
  const urls = names.map((name) => inject('servers')[name]);
  const missing = names.filter((_, index) => !urls[index]);
  describe.skipIf(missing.length > 0 && process.env.CI !== 'true')(title, () => {
    if (missing.length > 0 && process.env.CI === 'true') throw new Error(`${missing} was not started for this suite`);
    return define(...urls);
  });
}

/**
 * A suite with a server to itself, which it may crash. `define` is given an object that, once the tests run, has
 * `url`, `details`, the `options` that it was spawned with, `kill()` and `restart()`.
 */
export function describeWithOwn(name, title, define) {
  describe.skipIf(!inject('installed').includes(name))(title, () => {
    const handle = {};
    beforeAll(async () => {
      const server = await startServer(name, { onSpawn: stopAtExit });
      const { url, details, options } = server;
      Object.assign(handle, {
        url,
        details,
        options,
        kill: () => killServer(server),
        restart: () => restartServer(server),
      });
      return () => stopServer(server);
    }, 240_000);
    define(handle);
  });
}
