import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { addressVariable, serverNames, startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';

/** Vitest's global setup: starts the servers that the chosen test files ask for with `describeWith`. */
export default async function setup(project) {
  const files = project.vitest.state.getPaths().map((path) => ({ path, text: readFileSync(path, 'utf8') }));
  const addresses = {};
  const started = [];
  const skipped = [];
  for (const name of serverNames) {
    const needing = files.filter(({ text }) => new RegExp(`describeWith\\(\\s*'${name}'`).test(text));
    if (needing.length === 0) continue;
    try {
      addresses[name] = process.env[addressVariable(name)]?.replace(/\/+$/, '');
      if (addresses[name]) continue;
      started.push(await startServer(name, { onSpawn: stopAtExit }));
      addresses[name] = started.at(-1).url;
    } catch (error) {
      const suites = needing.map(({ path }) => `\n  ${relative(project.config.root, path)}`).join('');
      const report = `${error.message}\nSet ${addressVariable(name)} to use a server of your own. These suites need it:${suites}`;
      if (process.env.CI === 'true') throw new Error(report);
      skipped.push(report);
    }
  }
  project.provide('servers', addresses);
  return async () => {
    await Promise.all(started.map(stopServer));
    for (const report of skipped) console.warn(`\nSKIPPED: ${report}`);
  };
}
