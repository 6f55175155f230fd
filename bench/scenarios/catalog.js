import { runMillrace } from '../harness/millrace.js';
import { figure, under } from '../harness/report.js';
import { median } from '../harness/statistics.js';
import { figuresOnEach } from '../harness/stores.js';
import { startMillraceServer } from '../peers/millrace-server.js';
import { writeInput } from '../workload/input.js';
import { copyRecords } from '../workload/stored-records.js';
import { withTables } from '../workload/tables.js';

export const title = 'searches in a catalog of 1,000,000 records, each with its facets';

const repeats = 7;
const realCountMax = 10_000;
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

/** Millrace writes the first 10,000 records, and the rest are copies of those. */
export function run({ scaled, stores }) {
  const realCount = Math.min(scaled(1_000_000), realCountMax);
  const times = Math.ceil(scaled(1_000_000) / realCount);
  return figuresOnEach(stores, async (folder, { db, flags }) => {
    await runMillrace({ folder, pipeline, flags, input: await writeInput(folder, realCount, { document: recordOf }) });
    await withTables(folder, db, (tables) => copyRecords(tables, realCount, times));
    const { addresses, stop } = await startMillraceServer(folder, undefined, flags);
    return timeSearches(addresses.serverUrl, realCount, times).finally(stop);
  });
}

async function timeSearches(url, realCount, copies) {
  const figures = [];
  for (const [name, query, matches] of searches) {
    let expected = 0;
    for (let n = 0; n < realCount; n++) if (matches(n)) expected += copies;
    const times = [];
    let page;
    for (let repeat = 0; repeat < repeats; repeat++) {
      const from = performance.now();
      page = await (await fetch(`${url}/v1/catalog?${query}`)).json();
      times.push(performance.now() - from);
    }
    const { total, totalIsExact, records, facets } = page;
    const counted = facets.format.reduce((sum, each) => sum + each.count, 0);
    const right = records.length === Math.min(20, expected) && records.every(({ id }) => matches(id % realCount));
    if (!right || counted !== total || (totalIsExact ? total !== expected : total >= expected))
      throw new Error(`"${query}" counted ${total} records and listed ${records.length}, where there are ${expected}`);
    const note = `counted ${total} of ${expected}; median of ${repeats}, the first ${Math.round(times[0])} ms`;
    figures.push(figure(name, median(times), 'ms', { target: under(100), note }));
  }
  return figures;
}
