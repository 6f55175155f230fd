import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import type { Caller } from '../../server/access.js';
import { checked } from '../../server/route.js';
import { offsetMax, type Search, type Tier, wordsMax } from '../../store/catalog/search.js';
import { type ExactField, exactly, type Match, type Place, wordIn, wordsOf } from '../../store/catalog/terms.js';
import { storable } from '../../store/sql.js';
import { parse } from '../../value/parse.js';
import { msOf, organisation } from './metadata.js';
import { chosenBy, organisationList } from './router.js';

const flag = z
  .string()
  .optional()
  .transform((text) => text?.toLowerCase() === 'true');
const scopeSchema = z.object({ orgs: organisationList(organisation), onlyPublic: flag, onlyPrivate: flag });

const values = z
  .array(z.union([z.string().max(8192), z.number(), z.boolean()]))
  .min(1)
  .max(100);
type Values = z.output<typeof values>;

const querySchema = z
  .object({
    query: z
      .string()
      .max(1000)
      .refine((text) => wordsOf(text).length <= wordsMax, `may have ${wordsMax} words`)
      .nullish(),
    filters: z.array(z.record(z.string(), values)).max(20).nullish(),
    from: z.int().min(0).default(0),
    size: z.int().min(0).default(10),
  })
  .refine(({ from, size }) => from + size <= offsetMax, `"from" and "size" may add up to ${offsetMax}`);

const exactFields = new Map<string, ExactField>([
  ['category', 'category'],
  ['format', 'format'],
  ['orgUUID', 'tenant'],
  ['isPublic', 'public'],
  ['size', 'size'],
  ['recordCount', 'recordCount'],
  ['targetUri', 'location'],
]);
const textFields = new Map<string, Place>([
  ['title', 'title'],
  ['dataSample', 'sample'],
  ['sourceUri', 'source'],
]);
/** The catalog keeps counts by these, so a total by them reads no records. */
const countedFields = new Map<string, 'categories' | 'formats' | 'owners'>([
  ['category', 'categories'],
  ['format', 'formats'],
  ['orgUUID', 'owners'],
]);
const notInAddresses = new Set(['http', 'https', 'ftp', 'www', 'com']);

/** The caller's organisations, or those that it names, and whatever is public. */
export function scopeOf(caller: Caller, parameters: unknown): Search {
  const { orgs, onlyPublic, onlyPrivate } = checked(scopeSchema, parameters, 'the query');
  return { tenants: chosenBy(caller, orgs), public: onlyPrivate ? false : onlyPublic || undefined };
}

/** `wide` is what the lists of categories and formats reflect, and `narrow` has the other filters too. */
export function translate(scope: Search, written: unknown) {
  const { query, filters, from: offset, size: limit } = checked(querySchema, read(written), '"query"');
  const wide: Search = { ...scope, tiers: query?.trim() ? tiersOf(query) : undefined };
  const also: Match[] = [];
  const counted: Pick<Search, 'categories' | 'formats' | 'owners'> = {};
  for (const [field, given] of (filters ?? []).flatMap((filter) => Object.entries(filter))) {
    const texts = given.map(String).map((text) => (field === 'orgUUID' && organisation.safeParse(text).data) || text);
    const list = countedFields.get(field);
    if (list && !counted[list]) counted[list] = texts.map((text) => storable(text));
    else if (field !== 'creationTime') also.push({ any: texts.map((text) => matchOf(field, text)) });
    else {
      const [since, until] = periodOf(given);
      if (since !== undefined) wide.since = Math.max(since, wide.since ?? since);
      if (until !== undefined) wide.until = Math.min(until, wide.until ?? until);
    }
  }
  const narrows = also.length > 0 || Object.keys(counted).length > 0;
  return { wide, narrow: narrows ? { ...wide, ...counted, also } : undefined, paging: { offset, limit } };
}

function read(written: unknown): unknown {
  try {
    return written ? parse(String(written)) : {};
  } catch {
    throw new Problem(400, 'invalid', '"query" must be JSON');
  }
}

/** In the order of their weights, which are 3 for the title, 2 for the sample and 1 for the source. */
function tiersOf(text: string): Tier[] {
  const titleParts = [...new Set(wordsOf(text))];
  if (titleParts.length === 0) return [];
  const anyIn = (place: Place, words = titleParts) => ({ any: words.map((word) => wordIn(place, word)) });
  const telling = titleParts.filter((word) => !notInAddresses.has(word));
  const sample = anyIn('sample');
  const source = telling.length > 0 ? [anyIn('source', telling)] : [];
  return [
    { titleParts, match: sample },
    { titleParts },
    ...[anyIn('title'), { all: [sample, ...source] }, sample, ...source].map((match) => ({ match })),
  ];
}

function matchOf(field: string, value: string): Match {
  const [exact, place] = [exactFields.get(field), textFields.get(field)];
  if (exact) return exactly(exact, value);
  if (!place) throw new Problem(400, 'invalid', `there is no field "${field}" to filter by`);
  const words = wordsOf(value);
  if (words.length === 0 || words.length > wordsMax)
    throw new Problem(400, 'invalid', `a filter on "${field}" takes 1 to ${wordsMax} words`);
  return { all: words.map((word) => wordIn(place, word)) };
}

function periodOf(ends: Values): (number | undefined)[] {
  const times = ends.map((end) =>
    String(end) === '-1' ? undefined : typeof end === 'number' ? end : msOf(String(end)),
  );
  if (times.length === 2 && times.every((time) => time === undefined || Number.isSafeInteger(time))) return times;
  throw new Problem(400, 'invalid', '"creationTime" takes [from, to], with -1 for an open end');
}
