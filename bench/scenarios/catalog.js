import { createWriteStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline as pipe } from 'node:stream/promises';
import { runMillrace } from '../harness/millrace.js';
import { withPostgres } from '../harness/postgres.js';
import { figure, progress, under } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { startMillraceServer } from '../peers/millrace-server.js';

export const title = 'searches in a catalog of 1,000,000 records, each with its facets';

const repeats = 7;
const topics = ['rainfall', 'traffic', 'census', 'energy', 'housing', 'schools', 'health', 'crime', 'trade', 'soil'];
const fields = ['id', 'title', 'description', 'category', 'format', 'source', 'tags', 'public'];
const pipeline = {
  steps: [{ id: 'keep', catalog: Object.fromEntries(fields.map((name) => [name, `\${doc.${name}}`])) }],
};

const recordOf = (n) => ({
  id: `${n}`,
  title: `${topics[n % 10]} report ${n} of district d${n % 997}`,
  description: `The figures for the ${n % 2 ? 'northern' : 'southern'} region, collected by office o${n % 9973}`,
  category: `category${n % 23}`,
  format: ['csv', 'json', 'pdf'][n % 3],
  source: `https://data.example.org/sets/${n}`,
  tags: [`tag${n % 50}`],
  public: n % 7 === 0,
});

/** Each with the records that it must find. */
const searches = [
  ['nothing', '', () => true],
  ['category and format', 'category=category3&format=csv', (n) => n % 23 === 3 && n % 3 === 0],
  ['a word in every title', 'q=report', () => true],
  ['a word in every description', 'q=figures', () => true],
  ['four common words', 'q=the northern traffic report', (n) => n % 10 === 1],
  ['two common words that never meet', 'q=northern southern', () => false],
  ['a rare and a common word', 'q=o77 report', (n) => n % 9973 === 77],
  ['a missing word', 'q=absent', () => false],
  ['part of a word', 'q=rainf', (n) => n % 10 === 0],
  [
    'a common word and filters',
    'q=figures&category=category3&format=csv&scope=public',
    (n) => n % 23 === 3 && n % 21 === 0,
  ],
  ['a tag', 'tag=tag7', (n) => n % 50 === 7],
  ['a common word and a time', 'q=figures&until=2001-01-01', () => false],
];

export async function run({ folder, scaled }) {
  const count = scaled(1_000_000);
  const input = join(folder, 'records.jsonl');
  await pipe(function* () {
    for (let n = 0; n < count; n++) yield `${JSON.stringify(recordOf(n))}\n`;
  }, createWriteStream(input));
  const measure = (store, flags) => measureOn(store, { folder: join(folder, store), input, count, flags });
  return [
    ...(await measure('SQLite', [])),
    ...(await withPostgres(async ({ createDatabase }) =>
      measure('PostgreSQL', ['--db', (await createDatabase()).url]),
    )),
  ];
}

async function measureOn(store, { folder, input, count, flags }) {
  mkdirSync(folder);
  progress(`filling ${store}`);
  const { seconds } = await runMillrace({ folder, pipeline, input, flags });
  const figures = [figure(`${store}: written by millrace run`, count / seconds, 'records/s')];
  const server = await startMillraceServer(folder, undefined, flags);
  for (const [name, query, matches] of searches) {
    let expected = 0;
    for (let n = 0; n < count; n++) if (matches(n)) expected++;
    const times = [];
    let page;
    for (let repeat = 0; repeat < repeats; repeat++) {
      const from = performance.now();
      page = await (await fetch(`${server.addresses.serverUrl}/v1/catalog?${query}`)).json();
      times.push(performance.now() - from);
    }
    const { total, totalIsExact, records, facets } = page;
    const counted = facets.format.reduce((sum, each) => sum + each.count, 0);
    const right = records.length === Math.min(20, expected) && records.every(({ id }) => matches(Number(id)));
    if (!right || counted !== total || (totalIsExact ? total !== expected : total >= expected))
      throw new Error(`"${query}" counted ${total} records and listed ${records.length}, where there are ${expected}`);
    const note = `counted ${total} of ${expected}; median of ${repeats}, the first ${Math.round(times[0])} ms`;
    figures.push(figure(`${store}: ${name}`, median(times), 'ms', { target: under(100), note }));
  }
  await server.stop();
  return figures;
}
