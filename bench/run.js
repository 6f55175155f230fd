import { availableParallelism, cpus } from 'node:os';
import { stopChildren } from './harness/children.js';
import { installPeers } from './harness/install.js';
import { canIsolate, isIsolated, rerunIsolated } from './harness/isolation.js';
import { parseOptions } from './harness/options.js';
import { printFigures } from './harness/report.js';
import { createScratch, removeScratch, scratchIsInMemory } from './harness/scratch.js';

const options = parseOptions(process.argv.slice(2));

// Isolation would keep these scenarios from installing their servers, or reaching a given one.
const ownServersOnly = options.scenarios.every((name) =>
  ['matrix', 'growth', 'search', 'catalog', 'index', 'kafka', 'anuvaad', 'postgres', 'nodes', 'conductor'].includes(
    name,
  ),
);

if (!isIsolated() && (!ownServersOnly || options.scenarios.includes('postgres'))) installPeers(options);
if (!isIsolated() && !ownServersOnly && canIsolate()) process.exit(await rerunIsolated());

// Exiting by hand lets the exit handlers stop children and remove files.
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', () => process.exit(143));
process.on('SIGHUP', () => process.exit(129));

console.log(`Node.js ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}`);
if (scratchIsInMemory()) console.log('The temp folder is in memory, so syncing is free. Set TMPDIR to a disk.');
if (options.scale !== 1) console.log(`Sizes are scaled by ${options.scale}; the targets are meant for full size.`);

for (const name of options.scenarios) {
  const folder = createScratch();
  try {
    const scenario = await import(`./scenarios/${name}.js`);
    console.log(`\n${name}: ${scenario.title}`);
    (scenario.print ?? printFigures)(await scenario.run({ ...options, folder }));
  } catch (error) {
    console.error(`${name} FAILED: ${error.message}`);
    process.exitCode = 1;
  } finally {
    await stopChildren();
    removeScratch(folder);
  }
}
