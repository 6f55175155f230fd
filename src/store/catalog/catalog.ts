import type { Json } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { stringify } from '../../value/stringify.js';
import { isBlobKey } from '../blobs.js';
import { gathered } from '../gather.js';
import { PayloadEncoder } from '../payload.js';
import { either, lock, oneOf, type Query, rows, type Sql, type Steps, sql, storable } from '../sql.js';
import { type CatalogRecord, type CatalogWriter, type NewRecord, spanLength } from './record.js';
import { labelOf, termsOf, wordsOf } from './terms.js';

/** Writers take turns, as they all change the same counts. */
const turn = lock('catalog');

export interface Revision {
  put?: NewRecord;
  remove?: CatalogRecord | undefined;
}

type Row = { seq: number; tenant: string; id: string; createdAt: number };

/** The records of every tenant. */
export class Catalog {
  readonly #put = gathered(async (records: NewRecord[]) => {
    const now = Date.now();
    const added = await this.database.transaction(() => putRecords(records, now));
    return new Map(records.map((record) => [record, added.has(record)]));
  });

  constructor(private readonly database: Sql) {}

  of(tenant: string): CatalogWriter {
    return { put: (entry) => this.put({ ...entry, tenant }), remove: (id) => this.remove(tenant, id) };
  }

  /** Gives whether it is new. Records that are put at the same time share a transaction. */
  async put(record: NewRecord): Promise<boolean> {
    return (await this.#put(record)) === true;
  }

  async get(tenant: string, id: string): Promise<CatalogRecord | undefined> {
    return storable(id) === id
      ? (await readRecords(this.database, sql`id = ${id} AND tenant = ${tenant}`))[0]
      : undefined;
  }

  /** Each tenant's record with this id, oldest first. */
  async named(id: string): Promise<CatalogRecord[]> {
    return storable(id) === id ? readRecords(this.database, sql`id = ${id}`) : [];
  }

  /**
   * Replaces the records that have an id by what `decide` makes of them, with no other write in between.
   * `decide` may be called again, and changes nothing by throwing.
   */
  async revise<Decision extends Revision>(id: string, decide: (found: CatalogRecord[]) => Decision) {
    const now = Date.now();
    const outcome = await this.database.transaction(function* () {
      yield turn;
      const stored = storable(id) === id ? yield* rows<Stored>(selectRecords(sql`id = ${id}`)) : [];
      const found = stored.map(recordOf);
      let decision: Decision;
      try {
        decision = decide(found);
      } catch (error) {
        return { error };
      }
      const { put, remove } = decision;
      yield* removeRows(stored.filter((_, index) => found[index] === remove).map(({ seq }) => seq));
      if (put) yield* putRecords([put], now);
      return { decision };
    });
    if (!outcome.decision) throw outcome.error;
    return outcome.decision;
  }

  /** Gives whether there was one. Its blobs go with the next sweep, unless something else refers to them. */
  async remove(tenant: string, id: string): Promise<boolean> {
    const { remove } = await this.revise(id, (found) => ({ remove: found.find((record) => record.tenant === tenant) }));
    return remove !== undefined;
  }
}

type Stored = { seq: number; body: string };

const selectRecords = (where: Query) =>
  sql`SELECT seq, body FROM catalog JOIN catalog_bodies USING (seq) WHERE ${where} ORDER BY seq`;

const recordOf = ({ body }: Stored) => parse(body) as unknown as CatalogRecord;

async function readRecords(database: Sql, where: Query): Promise<CatalogRecord[]> {
  return (await database.all<Stored>(selectRecords(where))).map(recordOf);
}

/** In the order given, without those that have just been deleted. */
export async function recordsAt(database: Sql, seqs: number[]): Promise<CatalogRecord[]> {
  const found = await database.all<Stored>(selectRecords(sql`seq ${oneOf(seqs)}`));
  const bySeq = new Map(found.map((row) => [row.seq, recordOf(row)]));
  return seqs.flatMap((seq) => bySeq.get(seq) ?? []);
}

/** Gives those that are new. Of two with one id, the later stays. */
function* putRecords(records: NewRecord[], now: number): Steps<Set<NewRecord>> {
  const keyOf = ({ tenant, id }: Pick<Row, 'tenant' | 'id'>) => `${tenant}\n${id}`;
  const latest = new Map(records.map((record) => [keyOf(record), record]));
  yield turn;
  const namesakes = yield* rows<Row>(sql`SELECT seq, tenant, id, created_at AS "createdAt" FROM catalog
    WHERE id ${oneOf(records.map(({ id }) => id))}`);
  const replaced = new Map(namesakes.filter((row) => latest.has(keyOf(row))).map((row) => [keyOf(row), row]));
  let [{ last }] = (yield sql`SELECT coalesce(max(seq), 0) AS last FROM catalog`) as [{ last: number }];
  yield* removeRows(Array.from(replaced.values(), ({ seq }) => seq));
  const placed = Array.from(latest, ([key, given]) => {
    const before = replaced.get(key);
    const record = { ...given, createdAt: given.createdAt ?? before?.createdAt ?? now, updatedAt: now };
    return { seq: before?.seq ?? ++last, record };
  });
  yield* insertRows(placed);
  return new Set([...latest.values()].filter((record) => !replaced.has(keyOf(record))));
}

function* insertRows(placed: { seq: number; record: CatalogRecord }[]): Steps<void> {
  const seqs = placed.map(({ seq }) => seq);
  const heads = placed.map(({ seq, record: { tenant, id, category, format, title, createdAt, public: open } }) => [
    ...[seq, tenant, id, Number(open)],
    ...[labelOf(category), labelOf(format), wordsOf(title).join(' '), createdAt],
  ]);
  const seq = sql`CAST(value ->> 0 AS bigint)`;
  yield sql`INSERT INTO catalog SELECT ${seq}, value ->> 1, value ->> 2, CAST(value ->> 3 AS bigint),
    value ->> 4, value ->> 5, value ->> 6, CAST(value ->> 7 AS bigint) FROM ${tableOf(heads)}`;
  const bodies = placed.map(({ seq, record }) => [seq, stringify(withoutUndefined(record))]);
  yield sql`INSERT INTO catalog_bodies SELECT ${seq}, value ->> 1 FROM ${tableOf(bodies)}`;
  const terms = placed.map(({ seq, record }) => [seq, termsOf(record).join(' ')]);
  // On PostgreSQL each term starts with the number of its span, so that a span is searched by its own rarest term.
  const span = sql`CAST(CAST(${seq} / ${spanLength} AS bigint) AS text)`;
  const indexed = either(
    sql`value ->> 1`,
    sql`array_to_tsvector(string_to_array(${span} || replace(value ->> 1, ' ', ' ' || ${span}), ' '))`,
  );
  yield sql`INSERT INTO catalog_terms (rowid, terms) SELECT ${seq}, ${indexed} FROM ${tableOf(terms)}`;
  const uses = placed.flatMap(({ seq, record }) => blobsIn(record).map((key) => [`d${seq}`, key]));
  if (uses.length > 0) yield sql`INSERT INTO uses SELECT value ->> 0, value ->> 1 FROM ${tableOf(uses)}`;
  yield* count(seqs, 1);
  const [least, greatest] = [either(sql`min`, sql`least`), either(sql`max`, sql`greatest`)];
  yield sql`INSERT INTO catalog_spans SELECT CAST(seq / ${spanLength} AS bigint), min(created_at), max(created_at)
    FROM catalog WHERE seq ${oneOf(seqs)} GROUP BY 1
    ON CONFLICT (span) DO UPDATE SET first_at = ${least}(catalog_spans.first_at, excluded.first_at),
      last_at = ${greatest}(catalog_spans.last_at, excluded.last_at)`;
}

function* removeRows(seqs: number[]): Steps<void> {
  if (seqs.length === 0) return;
  yield* count(seqs, -1);
  yield sql`DELETE FROM catalog_counts WHERE (tenant, public, category, format) IN
    (SELECT tenant, public, category, format FROM catalog WHERE seq ${oneOf(seqs)}) AND records = 0`;
  yield sql`DELETE FROM catalog WHERE seq ${oneOf(seqs)}`;
  yield sql`DELETE FROM catalog_bodies WHERE seq ${oneOf(seqs)}`;
  yield sql`DELETE FROM catalog_terms WHERE rowid ${oneOf(seqs)}`;
  yield sql`DELETE FROM uses WHERE holder ${oneOf(seqs.map((seq) => `d${seq}`))}`;
}

function* count(seqs: number[], sign: 1 | -1): Steps<void> {
  yield sql`INSERT INTO catalog_counts SELECT tenant, public, category, format, count(*) * ${sign}
    FROM catalog WHERE seq ${oneOf(seqs)} GROUP BY 1, 2, 3, 4
    ON CONFLICT (tenant, public, category, format) DO UPDATE SET records = catalog_counts.records + excluded.records`;
}

/** Each row is a `value`. One statement serves for any number of them. */
function tableOf(table: (string | number)[][]): Query {
  const text = JSON.stringify(table);
  return either(sql`json_each(${text})`, sql`jsonb_array_elements(${text}::jsonb)`);
}

function withoutUndefined(record: CatalogRecord): Json {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));
}

function blobsIn({ file = undefined, sample = null, meta = {} }: CatalogRecord): string[] {
  return new PayloadEncoder().encode([file ?? null, sample, meta], new Map()).refs.filter(isBlobKey);
}
