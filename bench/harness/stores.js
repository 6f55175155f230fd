import { withPostgres } from './postgres.js';
import { progress } from './report.js';
import { withScratch } from './scratch.js';

const idle = { cpuSeconds: 0, diskBytes: 0 };
const sqlite = { label: 'SQLite', use: (act) => act({ db: undefined, flags: [], meter: () => idle }) };

/**
 * Lends `use` the stores named. Each one's `use` lends an empty database in turn: its URL, the command's flags for it,
 * and a `meter` of what its server has spent.
 */
export function withStores(names, use) {
  if (!names.includes('postgres')) return use([sqlite]);
  return withPostgres((server) => {
    const postgres = {
      label: 'PostgreSQL',
      async use(act) {
        const { url, bytes, drop } = await server.createDatabase();
        // Tables reach the disk only at a checkpoint, so their growth stands for those writes.
        const meter = async () => ({
          cpuSeconds: server.cpuSeconds(),
          diskBytes: (await server.walBytes()) + (await bytes()),
        });
        try {
          return await act({ db: url, flags: ['--db', url], meter });
        } finally {
          await drop();
        }
      },
    };
    return use(names.map((name) => ({ sqlite, postgres })[name]));
  });
}

/** Gives the figures of `measure(folder, database)` for each store named. */
export function figuresOnEach(names, measure) {
  return withStores(names, async (stores) => {
    const figures = [];
    for (const { label, use } of stores) {
      progress(label);
      const own = await withScratch((folder) => use((database) => measure(folder, database)));
      figures.push(...own.map((each) => ({ ...each, label: `${label}: ${each.label}` })));
    }
    return figures;
  });
}
