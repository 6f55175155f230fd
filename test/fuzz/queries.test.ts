import { describe, expect, test } from 'vitest';
import { inline, startConductor } from '../conductor/support.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { describeWith } from '../support/servers.js';
import { usePostgres } from '../support/store.js';
import { damaged, format, soupOf, words } from './support.js';

const correlationIds = ['a', 'a b', 'a AND b', 'a,b', "it's", '(a)'];
const field = words(
  'workflowId workflowType correlationId status startTime endTime updateTime parentWorkflowId taskId taskType inputData __proto__',
);
const value = words(
  'w w* * a "a" \'a\' RUNNING COMPLETED 0 -1 1.5 1e400 9007199254740991 -9007199254740991 constructor',
);
const tokens = fc.oneof(field, value, fc.constantFrom(' AND ', ' IN ', ...'=<>(),"\'|:%'));
const clause = fc.oneof(
  format((...parts) => parts.join(''), field, words('= > <'), value),
  format((name, values) => `${name} IN (${values})`, field, fc.array(value, { maxLength: 3 })),
);
const query = fc.array(clause, { maxLength: 3 }).map((each) => each.join(' AND '));
const sort = format((name, direction) => `${name}:${direction}`, field, words('ASC DESC'));
const number = words('0 1 -1 1.5 1e3 2147483648 9007199254740991 9007199254740993 x');

function define() {
  test('any search, and any cursor, gives a page or a 400', async () => {
    const conductor = await startConductor();
    await conductor.define('w', [inline('i', '1', { toString: 1 })]);
    for (const correlationId of correlationIds)
      await conductor.ended(await conductor.start('w', {}, { correlationId }));
    const get = (path, parameters) => conductor.server.call('GET', `${path}?${new URLSearchParams(parameters)}`);
    const answers = (paths, parameters) =>
      fc.asyncProperty(paths, fc.record(parameters, { requiredKeys: [] }), async (path, given) => {
        const { status, text } = await get(path, given);
        expect([200, 400], text).toContain(status);
      });

    expect((await get('/api/tasks/search', { sort: 'inputData' })).body.totalHits).toBe(correlationIds.length);
    expect((await get('/api/workflow/search', { query: "correlationId IN ('a,b', a)" })).body.totalHits).toBe(2);

    const searches = { query: damaged(query, tokens), sort: damaged(sort, tokens), freeText: soupOf(tokens, 2) };
    await fc.assert(answers(words('/api/workflow/search /api/tasks/search'), searches), runs(150));
    await fc.assert(
      answers(words('/api/workflow/search /api/tasks/search'), { start: number, size: number }),
      runs(20),
    );

    const { next } = (await get('/v1/jobs', { limit: 1 })).body;
    const after = fc.oneof(number, damaged(fc.constant(next), words('- z zzzzzzzz _ 0')));
    await fc.assert(answers(words('/v1/jobs /v1/jobs /v1/batches /v1/catalog'), { after }), runs(60));
    const time = damaged(words('2h 2030-01-31T09:00:00Z 2030-01-31 1900000000000'), words('9 99999999999 - d + :'));
    await fc.assert(answers(words('/v1/jobs'), { since: time, until: time }), runs(40));
    const text = soupOf(tokens, 2);
    const filters = {
      pipeline: text,
      step: text,
      externalId: text,
      error: text,
      message: text,
      label: text,
      signal: text,
    };
    for (const [name, each] of Object.entries(filters))
      await fc.assert(answers(words('/v1/jobs'), { [name]: each }), runs(8));

    const quoted = fc.subarray(correlationIds, { minLength: 1 });
    const finds = fc.asyncProperty(quoted, async (ids) => {
      const condition = ids.length === 1 ? `="${ids[0]}"` : ` IN (${ids.map((id) => `"${id}"`)})`;
      const { body } = await get('/api/workflow/search', { query: `workflowType=w AND correlationId${condition}` });
      expect(body.results.map(({ correlationId }) => correlationId).sort()).toEqual(ids.toSorted());
    });
    await fc.assert(finds, runs(20));
  });
}

describe('on SQLite', unhurried, define);

describeWith('postgres', 'on PostgreSQL', (url) => {
  usePostgres(url);
  describe('too', unhurried, define);
});
