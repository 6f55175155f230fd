import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import {
  addressVariable,
  installServer,
  serverNames,
  startServer,
  stopAtExit,
  stopServer,
} from '../../scripts/services/servers.js';

/** Vitest's global setup: provides what the chosen test files ask for with `describeWith` and `describeWithOwn`. */
export default async function setup(project) {
  const files = project.vitest.state.getPaths().map((path) => ({ path, text: readFileSync(path, 'utf8') }));
  const addresses = {};
  const installed = [];
  const started = [];
  const skipped = [];

  async function ifAsked(call, name, advice, provide) {
    const asking = new RegExp(`${call}\\(\\s*(\\[[^\\]]*)?'${name}'`);
    const forAll = call === 'describeWith' && name === process.env.MILLRACE_TEST_STORE;
    const needing = files.filter(({ text }) => forAll || asking.test(text));
    try {
      if (needing.length > 0) await provide();
    } catch (error) {
      const suites = needing.map(({ path }) => `\n  ${relative(project.config.root, path)}`).join('');
      const report = `${error.message}\n${advice}These suites need it:${suites}`;
      if (forAll || process.env.CI === 'true') throw new Error(report);
      skipped.push(report);
    }
  }

  for (const name of serverNames) {
    await ifAsked('describeWith', name, `Set ${addressVariable(name)} to use a server of your own. `, async () => {
      addresses[name] = process.env[addressVariable(name)]?.replace(/\/+$/, '');
      if (addresses[name]) return;
      started.push(await startServer(name, { onSpawn: stopAtExit }));
      addresses[name] = started.at(-1).url;
    });
    await ifAsked('describeWithOwn', name, '', () => {
      installServer(name);
      installed.push(name);
    });
  }
  project.provide('servers', addresses);
  project.provide('installed', installed);
  return async () => {
    await Promise.all(started.map(stopServer));
    for (const report of skipped) console.warn(`\nSKIPPED: ${report}`);
  };
}
