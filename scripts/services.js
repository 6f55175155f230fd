// `npm run services`: real, empty servers on loopback, for tests and benchmarks.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkoutFolder } from './services/folders.js';
import { installServer, serverNames, startServer, stopServer } from './services/servers.js';

const usage = `Usage: npm run -s services start NAME...   start empty servers and print their addresses as JSON
       npm run -s services stop [NAME...]  end those that this checkout started
       npm run -s services install [NAME...]

Names: ${serverNames.join(', ')}`;

// Checkouts may share their installations, but each stops only its own servers.
const records = join(checkoutFolder, 'running');

async function start(names) {
  await stop(names);
  mkdirSync(records, { recursive: true });
  const addresses = {};
  try {
    for (const name of names) {
      const onSpawn = (server) => writeFileSync(join(records, name), JSON.stringify(server));
      addresses[name] = (await startServer(name, { onSpawn })).url;
    }
  } catch (error) {
    await stop(names);
    throw error;
  }
  console.log(JSON.stringify(addresses));
}

async function stop(names) {
  for (const name of existsSync(records) ? readdirSync(records) : []) {
    if (!names.includes(name)) continue;
    await stopServer(JSON.parse(readFileSync(join(records, name), 'utf8')));
    rmSync(join(records, name));
  }
}

function install(names) {
  for (const name of names) installServer(name);
}

const [verb, ...names] = process.argv.slice(2);
const command = new Map(Object.entries({ start, stop, install })).get(verb);
const unknown = names.find((name) => !serverNames.includes(name));
if (!command || unknown !== undefined || (command === start && names.length === 0)) {
  console.error(unknown === undefined ? usage : `There is no server "${unknown}".\n\n${usage}`);
  process.exit(2);
}
try {
  await command(names.length > 0 ? [...new Set(names)] : serverNames);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
