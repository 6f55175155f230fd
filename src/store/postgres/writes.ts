import { type WriteName, type Writes, writeColumns } from '../writes.js';
import { type ColumnType, columnArray } from './arrays.js';
import type { Statement } from './connection.js';

/** One of a commit's statements, for all its rows at once. */
interface Form {
  table: string;
  /** @param rows A FROM item called `given`. */
  text(rows: string, columns: readonly string[]): string;
  /** Removals go first, in a statement of their own, as the parts of one statement do not see each other's work. */
  removes?: boolean;
  /** How many leading columns tell rows apart, where only the last of equals may be sent. */
  keyWidth?: number;
}

const insert = (table: string, ending = ''): Form => ({
  table,
  text: (rows, columns) => `INSERT INTO ${table} (${columns}) SELECT * FROM ${rows} ${ending}`,
});
/** In one order, so that nodes which add the same rows do not deadlock. */
const addMissing = (table: string) => insert(table, 'ORDER BY 1 ON CONFLICT DO NOTHING');
const replace = (table: string, keyWidth: number): Form => ({
  table,
  keyWidth,
  text: (rows, columns) =>
    `${insert(table).text(rows, columns)} ORDER BY 1 ON CONFLICT (${columns.slice(0, keyWidth)})
    DO UPDATE SET ${columns.slice(keyWidth).map((each) => `${each} = excluded.${each}`)}`,
});
const remove = (table: string): Form => ({
  table,
  removes: true,
  text: (rows, columns) =>
    `DELETE FROM ${table} USING ${rows} WHERE ${columns.map((each) => `${table}.${each} = given.${each}`).join(' AND ')}`,
});

const forms: Record<WriteName, Form> = {
  newJobs: insert('jobs'),
  standings: {
    table: 'jobs',
    text: (rows, columns) =>
      `UPDATE jobs SET ${columns.slice(0, -1).map((each) => `${each} = given.${each}`)} FROM ${rows} WHERE jobs.id = given.id`,
  },
  entries: insert('journal'),
  counts: insert(
    'counts',
    'ON CONFLICT (batch_id, pipeline_id, child, status, node) DO UPDATE SET jobs = counts.jobs + excluded.jobs',
  ),
  unmarked: remove('marks'),
  marked: addMissing('marks'),
  withdrawn: remove('offers'),
  offered: replace('offers', 2),
  parts: addMissing('parts'),
  uses: addMissing('uses'),
  cached: replace('cache', 1),
  sparesUsed: remove('spares'),
  usageExpired: {
    table: 'usage',
    text: (rows) => `DELETE FROM usage WHERE ctid = ANY(ARRAY(
      SELECT ctid FROM usage WHERE expires_at < (SELECT expires_at FROM ${rows}) FOR UPDATE SKIP LOCKED))`,
  },
  usage: insert('usage'),
  outbox: insert('outbox'),
};

/** Makes a commit into one statement, or two, whatever its size. */
export class WriteStatements {
  readonly #texts = new Map<string, string>();
  readonly #types = new Map<WriteName, ColumnType[]>();

  /** @param types By `table.column`. */
  constructor(types: ReadonlyMap<string, ColumnType>) {
    for (const [name, { table }] of Object.entries(forms) as [WriteName, Form][]) {
      this.#types.set(
        name,
        writeColumns[name].map((column) => types.get(`${table}.${column}`) as ColumnType),
      );
    }
  }

  /** @param fenced The row in `nodes` that must still be there. */
  of(writes: Writes, fenced: number): Statement[] {
    const names = [...this.#types.keys()].filter((name) => writes[name].length > 0);
    return [names.filter((name) => forms[name].removes), names.filter((name) => !forms[name].removes)]
      .filter((group) => group.length > 0)
      .map((group) => ({
        text: this.#text(group),
        values: [fenced, ...group.flatMap((name) => this.#arrays(name, writes[name]))],
      }));
  }

  #text(names: WriteName[]): string {
    let text = this.#texts.get(names.join());
    if (text !== undefined) return text;
    let parameter = 1;
    const parts = names.map((name) => {
      const arrays = this.#types.get(name)?.map((type) => `$${++parameter}::${type}[]`);
      const columns = writeColumns[name];
      return `"${name} written" AS (${forms[name].text(`unnest(${arrays}) AS given (${columns})`, columns)})`;
    });
    text = `WITH ${parts} SELECT fence($1)`;
    this.#texts.set(names.join(), text);
    return text;
  }

  #arrays(name: WriteName, given: Writes[WriteName]): Buffer[] {
    const types = this.#types.get(name) as ColumnType[];
    const { keyWidth } = forms[name];
    const cells = keyWidth ? lastOfEach(given, types.length, keyWidth) : given;
    return types.map((type, column) => columnArray(type, cells, column, types.length));
  }
}

function lastOfEach<Cell>(cells: Cell[], width: number, keyWidth: number): Cell[] {
  const rows = new Map<string, Cell[]>();
  for (let at = 0; at < cells.length; at += width) {
    rows.set(cells.slice(at, at + keyWidth).join(), cells.slice(at, at + width));
  }
  return rows.size * width === cells.length ? cells : [...rows.values()].flat();
}
