import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from '../sql.js';
import type { LockOptions } from '../sqlite/lock.js';
import { Link, type Site } from './link.js';
import { enrol } from './nodes.js';
import { transact } from './transaction.js';

const retryMs = 100;
const tryLock = sql`SELECT pg_try_advisory_lock(hashtextextended('run', 0)) AS taken,
  (SELECT holder FROM nodes WHERE expires_at IS NULL) AS holder`;

export interface RunLock {
  /** Its row in `nodes`, which fences its commits and numbers its jobs. */
  seat: number;
  release(): Promise<void>;
}

/**
 * One run at a time uses a database, as it would a data folder. The lock is a session's, so it ends with its process.
 * It also ends with its connection: if another run gets in before it is back, that takes the row, and this one stops.
 */
export async function lockRuns(site: Site, link: Link, { purpose, onWait, signal }: LockOptions): Promise<RunLock> {
  const tether = new Link(site, { connections: 1, timeoutMs: site.leaseMs / 2 });
  const attempt = () => tether.use((connection) => connection.ask<{ taken: boolean; holder: string | null }>(tryLock));
  try {
    for (let told: string | undefined; ; await sleep(retryMs, undefined, { signal })) {
      const [state] = await tether.insist(attempt);
      if (state?.taken) break;
      const holder = state?.holder ?? 'another process';
      if (holder !== told) onWait?.(holder);
      told = holder;
    }
    const seat = await transact(link, function* () {
      yield sql`DELETE FROM nodes WHERE expires_at IS NULL`;
      return yield* enrol(site.name, purpose);
    });
    const keeping = setInterval(() => attempt().catch(() => {}), site.leaseMs / 10);
    const release = () => {
      clearInterval(keeping);
      return tether.close();
    };
    return { seat, release };
  } catch (error) {
    await tether.close();
    throw error;
  }
}
