export type Dialect = 'sqlite' | 'postgres';

/** SQL with its values kept apart. One text serves both databases; `either` is for where they differ. */
export class Query {
  constructor(
    private readonly texts: readonly string[],
    private readonly values: readonly unknown[],
    private readonly forPostgres?: Query,
  ) {}

  /** Gives the text, and adds its values to `parameters`. */
  render(dialect: Dialect, parameters: unknown[]): string {
    if (this.forPostgres && dialect === 'postgres') return this.forPostgres.render(dialect, parameters);
    let text = this.texts[0] as string;
    for (const [index, value] of this.values.entries()) {
      if (value instanceof Query) text += value.render(dialect, parameters);
      else {
        parameters.push(value ?? null);
        text += dialect === 'sqlite' ? '?' : `$${parameters.length}${castOf(value)}`;
      }
      text += this.texts[index + 1];
    }
    return text;
  }
}

/** PostgreSQL would take the type from the context, and refuse a fraction beside a column of integers. */
function castOf(value: unknown): string {
  if (typeof value !== 'number') return '';
  return Number.isSafeInteger(value) ? '::int8' : '::float8';
}

/** Values become parameters, and queries are spliced in. Quote an alias with capitals: `AS "jobId"`. */
export function sql(texts: TemplateStringsArray, ...values: unknown[]): Query {
  return new Query(texts, values);
}

export function either(sqlite: Query, postgres: Query): Query {
  return new Query(['', ''], [sqlite], postgres);
}

export function joined(
  queries: readonly Query[],
  separator: ', ' | ' AND ' | ' OR ' | ' UNION ' | ' UNION ALL ',
): Query {
  return new Query(['', ...queries.slice(1).map(() => separator), ''], queries);
}

/** As in `id ${oneOf(ids)}`: one parameter, however long the list. */
export function oneOf(list: readonly (string | number)[]): Query {
  return either(sql`IN (SELECT value FROM json_each(${JSON.stringify(list)}))`, sql`= ANY(${list})`);
}

/** Ends a SELECT whose rows this transaction will change, passing over those that another node is changing. */
export const skipLocked = either(sql``, sql`FOR UPDATE SKIP LOCKED`);

/** A statement that takes a named lock until its transaction ends. SQLite has one writer, and needs none. */
export function lock(name: string, mode: 'exclusive' | 'shared' = 'exclusive'): Query {
  const take = mode === 'shared' ? sql`pg_advisory_xact_lock_shared` : sql`pg_advisory_xact_lock`;
  return either(sql`SELECT 1`, sql`SELECT ${take}(hashtextextended(${name}, 0))`);
}

/** Statements in one transaction, each given its rows. It may be run again, so it must change nothing else. */
export type Steps<Result, Statement = Query> = Generator<Statement, Result, unknown[]>;

/** As in `const jobs = yield* rows<Job>(query)`. */
export function* rows<Row>(query: Query): Steps<Row[]> {
  return (yield query) as Row[];
}

/** Either database, as everything but the engine's commit uses it. Integers come back as numbers. */
export interface Sql {
  /** Reads what is on disk. */
  all<Row>(query: Query): Promise<Row[]>;
  /** One statement that writes, and is on disk when it resolves. */
  run<Row>(query: Query): Promise<Row[]>;
  /** With `hasty`, a crash of the machine may undo it, though never once a later commit is on disk. */
  transaction<Result>(steps: () => Steps<Result>, options?: { hasty?: boolean }): Promise<Result>;
}

/** Neither database keeps NUL or a lone surrogate in a text column. Values that must be exact are stored as JSON. */
export function storable(text: string, lengthMax = 500): string {
  return text.slice(0, lengthMax).toWellFormed().replaceAll('\0', '\ufffd');
}
