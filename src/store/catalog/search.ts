import { either, joined, oneOf, type Query, type Sql, sql } from '../sql.js';
import { recordsAt } from './catalog.js';
import { type CatalogRecord, spanLength } from './record.js';
import { anyRecord, exactly, labelOf, type Match, titlePartTerms, wordIn, wordsOf } from './terms.js';

/** A search that the stored counts cannot answer counts this many matches, so that a common word costs no more. */
export const countedMax = 2000;
/** A search by text can be paged this far. */
export const offsetMax = 10_000;
export const wordsMax = 32;

/** One way to match the text. */
export interface Tier {
  match?: Match | undefined;
  /** Each is a part of a word of the title. */
  titleParts?: string[] | undefined;
}

/** All of it must hold. Within a list one value will do, except for tags. */
export interface Search {
  /** Whose private records may be seen; everyone's if absent. */
  tenants: readonly string[] | undefined;
  owners?: readonly string[] | undefined;
  public?: boolean | undefined;
  categories?: string[] | undefined;
  formats?: string[] | undefined;
  tags?: string[] | undefined;
  since?: number | undefined;
  until?: number | undefined;
  also?: Match[] | undefined;
  /** Best first. Within each, the record that was added last comes first. */
  tiers?: Tier[] | undefined;
}

export interface Paging {
  limit: number;
  offset?: number | undefined;
  /** For a search without text: the `lastSeq` of the page before. */
  before?: number | undefined;
  /** Count every match, past `countedMax`. It costs as much as reading their index entries and rows. */
  countsAll?: boolean | undefined;
}

type Cell = Record<'tenant' | 'category' | 'format', string> & { records: number };
type Hit = Cell & { seq: number };
export type Facets = Record<'tenant' | 'category' | 'format', { value: string; count: number }[]>;

export interface Found {
  records: CatalogRecord[];
  /** Given if there are more. */
  lastSeq: number | undefined;
  total: number;
  /** If not, there are more than `total`, and the facets count only the first so many. */
  exact: boolean;
  facets: Facets;
}

/** Every word in the title; then every word somewhere; then every word as a part of one in the title. */
export function tiersOf(text: string): Tier[] {
  const words = [...new Set(wordsOf(text))];
  if (words.length === 0) return [];
  const whole = (['title', 'anywhere'] as const).map((place) => ({ all: words.map((word) => wordIn(place, word)) }));
  const long = words.some((word) => titlePartTerms(word).length > 0);
  return [...whole.map((match) => ({ match })), ...(long ? [{ titleParts: words }] : [])];
}

export async function searchCatalog(database: Sql, search: Search, paging: Paging): Promise<Found> {
  const { limit, offset = 0, before, countsAll } = paging;
  const end = offset + limit;
  const whole = (await storedCells(database, search)) ?? (countsAll ? await countCells(database, search) : undefined);
  const first = whole ? undefined : await findHits(database, search, Math.max(countedMax, end) + 1);
  const hits = first && before === undefined ? first : await findHits(database, search, end + 1, before);
  const cells = whole ?? (first as Hit[]).slice(0, Math.max(countedMax, end));
  const seqs = hits.slice(offset, end).map(({ seq }) => seq);
  // One may have changed since it was found.
  const visible = (record: CatalogRecord) => record.public || (search.tenants?.includes(record.tenant) ?? true);
  return {
    records: (await recordsAt(database, seqs)).filter(visible),
    lastSeq: hits.length > end ? seqs.at(-1) : undefined,
    total: cells.reduce((sum, { records }) => sum + records, 0),
    exact: !first || first.length === cells.length,
    facets: {
      tenant: facetOf(cells, 'tenant'),
      category: facetOf(cells, 'category'),
      format: facetOf(cells, 'format'),
    },
  };
}

async function storedCells(database: Sql, search: Search): Promise<Cell[] | undefined> {
  const { tiers, tags, also, since, until } = search;
  if (tiers || tags?.length || also?.length || since !== undefined || until !== undefined) return undefined;
  return database.all(sql`SELECT tenant, category, format, records FROM catalog_counts WHERE ${cellsOf(search)}`);
}

/** What the search asks of the columns that records and their counts both have. */
function cellsOf({ tenants, owners, categories, formats, ...rest }: Search): Query {
  return allOf([
    tenants && sql`(public = 1 OR tenant ${oneOf(tenants)})`,
    owners && sql`tenant ${oneOf(owners)}`,
    rest.public !== undefined && sql`public = ${Number(rest.public)}`,
    categories && sql`category ${oneOf(categories.map((each) => labelOf(each)))}`,
    formats && sql`format ${oneOf(formats.map((each) => labelOf(each)))}`,
  ]);
}

/** Terms that every record has are the dearest to follow, so the index is asked about the scope only if it hides some. */
async function forIndex(database: Sql, search: Search): Promise<Search> {
  const { tenants } = search;
  if (!tenants) return search;
  const unscoped = { ...search, tenants: undefined };
  const hidden = await database.all(sql`SELECT 1 FROM catalog_counts
    WHERE ${cellsOf(unscoped)} AND public = 0 AND NOT (tenant ${oneOf(tenants)}) LIMIT 1`);
  return hidden.length > 0 ? search : unscoped;
}

/** The union counts a record once, though it is in several tiers. */
async function countCells(database: Sql, search: Search): Promise<Cell[]> {
  const selects = (await selectTiers(database, search)).map((query) => sql`SELECT * FROM (${query}) AS tier`);
  if (selects.length === 0) return [];
  return database.all(sql`SELECT tenant, category, format, count(*) AS records
    FROM (${joined(selects, ' UNION ')}) AS hits GROUP BY tenant, category, format`);
}

async function findHits(database: Sql, search: Search, wanted: number, before?: number): Promise<Hit[]> {
  const hits = new Map<number, Hit>();
  for (const query of await selectTiers(database, search, before)) {
    for (const hit of await database.all<Hit>(sql`${query} LIMIT ${wanted}`)) {
      if (hits.size < wanted && !hits.has(hit.seq)) hits.set(hit.seq, hit);
    }
    if (hits.size === wanted) break;
  }
  return [...hits.values()];
}

/** A query for the hits of each tier. */
async function selectTiers(database: Sql, search: Search, before = Number.MAX_SAFE_INTEGER): Promise<Query[]> {
  const { tiers = [{}], since = Number.MIN_SAFE_INTEGER, until = Number.MAX_SAFE_INTEGER } = search;
  const filters = filtersOf(await forIndex(database, search));
  const [spans] = await database.all<{ first: number | null; last: number }>(sql`
    SELECT min(span) AS first, max(span) AS last FROM catalog_spans WHERE last_at >= ${since} AND first_at <= ${until}`);
  if (!filters || !spans || spans.first === null) return [];
  const [low, high] = [spans.first * spanLength, Math.min((spans.last + 1) * spanLength, before) - 1];
  return tiers.map(({ match, titleParts = [] }) => {
    const all = [...filters, ...(match ? [match] : []), ...new Set(titleParts.flatMap(titlePartTerms))];
    const conditions = [
      cellsOf(search),
      sql`c.created_at BETWEEN ${since} AND ${until}`,
      // A word holds no wildcard.
      ...titleParts.map((part) => sql`c.title LIKE ${`%${part}%`}`),
    ];
    return selectHits(all.length > 0 ? { all } : anyRecord, allOf(conditions), low, high);
  });
}

/** Gives nothing if no record can match. */
function filtersOf({
  tenants,
  owners,
  categories,
  formats,
  tags = [],
  also = [],
  ...rest
}: Search): Match[] | undefined {
  const choices = [
    tenants && [exactly('public', true), ...tenants.map((tenant) => exactly('tenant', tenant))],
    owners?.map((tenant) => exactly('tenant', tenant)),
    rest.public === undefined ? undefined : [exactly('public', rest.public)],
    categories?.map((category) => exactly('category', category)),
    formats?.map((format) => exactly('format', format)),
  ].filter((choice) => choice !== undefined);
  if (choices.some(({ length }) => length === 0)) return undefined;
  return [...choices.map((any) => ({ any })), ...tags.map((tag) => exactly('tag', tag)), ...also];
}

/** Newest first, reading no more than is taken. A GIN index has no order, so it is asked span by span. */
function selectHits(match: Match, where: Query, low: number, high: number): Query {
  const columns = sql`c.seq, c.tenant, c.category, c.format, 1 AS records`;
  const [firstSpan, lastSpan] = [low, high].map((seq) => Math.floor(seq / spanLength));
  return either(
    sql`SELECT ${columns} FROM catalog_terms AS t CROSS JOIN catalog AS c ON c.seq = t.rowid
      WHERE t.catalog_terms MATCH ${written(match, (term) => `"${term}"`, ' AND ', ' OR ')}
      AND t.rowid BETWEEN CAST(${low} AS INTEGER) AND CAST(${high} AS INTEGER) AND ${where} ORDER BY t.rowid DESC`,
    sql`SELECT ${columns} FROM generate_series(${lastSpan}, ${firstSpan}, -1) AS span,
      LATERAL (SELECT rowid FROM (SELECT rowid FROM catalog_terms
        WHERE terms @@ replace(${written(match, (term) => `'#${term}'`, ' & ', ' | ')}, '#', span::text)::tsquery OFFSET 0) AS found
        WHERE rowid <= ${high} ORDER BY rowid DESC) AS t,
      LATERAL (SELECT * FROM catalog AS c WHERE c.seq = t.rowid AND ${where} OFFSET 0) AS c`,
  );
}

function written(match: Match, quote: (term: string) => string, and: string, or: string): string {
  if (typeof match === 'string') return quote(match);
  const [parts, between] = 'all' in match ? [match.all, and] : [match.any, or];
  return `(${parts.map((part) => written(part, quote, and, or)).join(between)})`;
}

function allOf(conditions: (Query | false | undefined)[]): Query {
  return joined([sql`1 = 1`, ...conditions.filter((each): each is Query => Boolean(each))], ' AND ');
}

/** The hundred most frequent. */
function facetOf(cells: Cell[], field: keyof Facets): Facets[keyof Facets] {
  const counts = new Map<string, number>();
  for (const { [field]: value, records } of cells) if (value) counts.set(value, (counts.get(value) ?? 0) + records);
  return Array.from(counts, ([value, count]) => ({ value, count }))
    .sort((one, other) => other.count - one.count || (one.value < other.value ? -1 : 1))
    .slice(0, 100);
}
