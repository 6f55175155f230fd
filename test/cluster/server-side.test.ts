import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openPostgres } from '../../src/store/postgres/database.js';
import { sql } from '../../src/store/sql.js';
import { scratchFolder } from '../store/support.js';
import { describeWithOwn } from '../support/servers.js';
import { freshDatabase } from '../support/servers-database.js';
import { startRelay } from './relay.js';

const patiently = { timeout: 60_000, interval: 25 };
const add = sql`INSERT INTO spares (lineage, digest, body) VALUES (1, '', '') RETURNING id`;

async function open(url, onNotice = undefined) {
  const settings = { url, leaseMs: 30_000, data: scratchFolder(), described: 'the database', onNotice };
  const database = await openPostgres(settings);
  onTestFinished(() => database.close());
  return database;
}

/** An ErrorResponse of the wire protocol. */
function fatal(code, message) {
  const bytes = Buffer.from(`E....SFATAL\0C${code}\0M${message}\0\0`);
  bytes.writeInt32BE(bytes.length - 1, 1);
  return bytes;
}

describeWithOwn('postgres', 'what PostgreSQL, or a pooler before it, may do', (server) => {
  test.each([
    ['08P01', 'server conn crashed?'],
    ['XX000', 'the proxy lost its backend'],
  ])('a transaction is applied once though %s takes the place of the answer to its COMMIT', async (code, message) => {
    const relay = await startRelay(await freshDatabase(server.url));
    const database = await open(relay.url);
    const verdicts = ['unanswered'];
    relay.judge = (bytes) => (bytes.includes('COMMIT') ? verdicts.pop() : undefined);
    relay.lastWords = fatal(code, message);
    expect([await database.run(add), verdicts]).toEqual([[{ id: 1 }], []]);
    expect(await database.all(sql`SELECT id FROM spares`)).toEqual([{ id: 1 }]);
  });

  test('a pooler that has no server is waited for', async () => {
    const relay = await startRelay(await freshDatabase(server.url));
    const notices = [];
    const database = await open(relay.url, (notice) => notices.push(notice));
    relay.judge = () => 'lose';
    relay.lastWords = fatal('08P01', 'server login has been failing');
    const added = database.run(add);
    await Promise.race([added, vi.waitUntil(() => notices.length > 0, patiently)]);
    relay.judge = () => undefined;
    expect([await added, notices[0]]).toEqual([[{ id: 1 }], expect.stringContaining('server login has been failing')]);
  });

  test('sslmode means what it does to psql', async () => {
    const url = await freshDatabase(server.url);
    const authority = `sslrootcert=${server.details.certFile}`;
    for (const mode of ['require', `verify-ca&${authority}`, `verify-full&${authority}`, 'disable']) {
      const database = await open(`${url}?sslmode=${mode}`);
      const found = await database.all(sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`);
      expect(found).toEqual([{ ssl: mode !== 'disable' }]);
    }
    await expect(open(`${url}?sslmode=verify-full`)).rejects.toThrow('self-signed certificate');
  });

  test('a standby is not read from, and is waited out', async () => {
    const url = await freshDatabase(server.url);
    const notices = [];
    const database = await open(url, (notice) => notices.push(notice));
    await database.run(add);
    const signal = join(server.details.data, 'standby.signal');
    writeFileSync(signal, '');
    await server.restart();
    await expect(open(url)).rejects.toThrow('it is a standby');
    const read = database.all(sql`SELECT id, pg_is_in_recovery() AS standby FROM spares`);
    await Promise.race([read, vi.waitUntil(() => notices.length > 0, patiently)]);
    rmSync(signal);
    await server.restart();
    expect([await read, notices[0]]).toEqual([[{ id: 1, standby: false }], expect.stringContaining('it is a standby')]);
  });
});
