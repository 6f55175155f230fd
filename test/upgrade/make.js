// `npm run fixtures`: writes the fixtures of the present schema version with the built command. Others are left alone.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { buildSync } from 'esbuild';
import pg from 'pg';
import { createScratch } from '../../bench/harness/scratch.js';
import { installServer, startServer, stopAtExit } from '../../scripts/services/servers.js';
import { madeAt, play } from './play.js';
import { digestOf, fixturesFolder } from './scene.js';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const made = createScratch();

function refuseTraces(content, folder) {
  for (const trace of [folder, checkout.slice(0, -1), ` on ${hostname()} `])
    if (content.includes(trace)) throw new Error(`the fixture would hold "${trace}"`);
  return content;
}

async function makeSqlite() {
  const folder = createScratch();
  const notes = await play(folder, []);
  const file = join(folder, '.millrace', 'millrace.db');
  // This folds in the log that the kill left.
  new Database(file).exec('VACUUM').close();
  cpSync(join(folder, '.millrace', 'blobs'), join(made, 'sqlite', 'blobs'), { recursive: true });
  writeFileSync(join(made, 'sqlite', 'millrace.db.gz'), gzipSync(refuseTraces(readFileSync(file), folder)));
  return notes;
}

async function makePostgres() {
  const folder = createScratch();
  const { url } = await startServer('postgres', { onSpawn: stopAtExit });
  const notes = await play(folder, ['--db', url]);
  const client = new pg.Client(url);
  await client.connect();
  // The database's clock was not set back, and a node's row names its machine.
  await client.query(`UPDATE millrace.receipts SET at = '${madeAt}';
    UPDATE millrace.nodes SET holder = 'a process', renewed_at = '${madeAt}', steady_since = '${madeAt}',
      expires_at = CASE WHEN expires_at IS NOT NULL THEN timestamptz '${madeAt}' END`);
  await client.end();
  const flags = ['--schema=millrace', '--no-owner', '--rows-per-insert=1000', url];
  const dump = execFileSync(join(installServer('postgres'), 'bin', 'pg_dump'), flags, { encoding: 'utf8' });
  // What only psql, or only a recent server, understands.
  const plain = dump.replace(/^(\\(un)?restrict |SET transaction_timeout).*\n/gm, '');
  writeFileSync(join(made, 'postgres.sql.gz'), gzipSync(refuseTraces(plain, folder)));
  return notes;
}

const entryPoints = [join(checkout, 'src/store/migrations.ts')];
const [{ text }] = buildSync({ entryPoints, bundle: true, format: 'esm', write: false }).outputFiles;
const { migrations } = await import(`data:text/javascript,${encodeURIComponent(text)}`);

const [sqlite, postgres] = await Promise.all([makeSqlite(), makePostgres()]);
const notes = { version: migrations.length, digest: digestOf(migrations), sqlite, postgres };
writeFileSync(join(made, 'notes.json.gz'), gzipSync(JSON.stringify(notes)));
const target = join(fixturesFolder, `schema-${migrations.length}`);
rmSync(target, { recursive: true, force: true });
mkdirSync(target, { recursive: true });
cpSync(made, target, { recursive: true });
console.log(`Wrote ${target}`);
// Exiting by hand lets the exit handlers stop the database.
process.exit(0);
