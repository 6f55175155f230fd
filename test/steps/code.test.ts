import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { runSteps } from './support.js';

const quickly = { attempts: 3, delay: '1ms' };

describe('script', () => {
  test('reads the scope, and changes the document only through its result', async () => {
    const script = 'doc.list.sort(); return { first: doc.list[0], next: doc.id + 1n, seen: steps.before };';
    const steps = [
      { id: 'before', set: true },
      { id: 'code', script, into: '.' },
    ];
    const { outputs } = await runSteps(steps, [{ id: 2n ** 60n, list: [2, 1] }]);
    expect(outputs).toEqual([{ id: 2n ** 60n, list: [2, 1], first: 1, next: 2n ** 60n + 1n, seen: true }]);
  });

  test('has no host', async () => {
    const script = "return ['process', 'require', 'fetch', 'setTimeout'].filter((name) => name in globalThis);";
    expect((await runSteps([{ id: 'code', script, into: 'found' }])).outputs).toEqual([{ found: [] }]);
  });

  test('may test for a name that is not there', async () => {
    const script = `
      const home = typeof process === 'undefined' ? 'none' : process.env.HOME;
      try { return require('fs').readFileSync(doc.path); } catch (thrown) { return [home, thrown.name]; }`;
    const { outputs } = await runSteps([{ id: 'code', script, into: 'found' }]);
    expect(outputs).toEqual([{ found: ['none', 'ReferenceError'] }]);
  });

  test('an endless one is stopped', async () => {
    const { errors } = await runSteps([{ id: 'code', script: 'for (;;);', timeout: '100ms' }]);
    expect(errors).toMatchObject([{ step: 'code', code: 'limit.scriptTime', attempts: 1 }]);
  });

  test('too much memory, or an error, fails that document alone', async () => {
    const script = `
      if (doc.does === 'throw') throw new Error('no good');
      if (doc.does === 'hoard') for (const all = []; ; ) all.push(new Uint8Array(1e6));
      return 'fine';`;
    const definition = {
      limits: { scriptMemory: '32MB' },
      steps: [{ id: 'code', script, timeout: '1m', into: 'does' }],
    };
    const { outputs, errors } = await runSteps(definition, [{ does: 'hoard' }, { does: 'throw' }, {}]);
    expect(errors).toMatchObject([{ code: 'limit.scriptMemory' }, { message: expect.stringContaining('no good') }]);
    expect(outputs).toEqual([{ does: 'fine' }]);
  });

  test('bad syntax is found before the run', async () => {
    await expect(runSteps([{ id: 'code', script: 'return (' }])).rejects.toMatchObject({ name: 'DefinitionError' });
  });
});

describe('function', () => {
  test('gets a copy with BigInts, and may return them', async () => {
    function next(doc) {
      doc.list.push('changed');
      return { id: doc.id + 1n, at: new Date(0), nothing: undefined };
    }
    const { outputs } = await runSteps([{ id: 'next', function: next, into: '.' }], [{ id: 2n ** 63n, list: [] }]);
    expect(outputs).toEqual([{ id: 2n ** 63n + 1n, list: [], at: '1970-01-01T00:00:00.000Z' }]);
  });

  test('is aborted at its timeout, and tried again under the same key', async () => {
    const keys = [];
    async function stuck(_doc, { signal, key }) {
      await once(signal, 'abort');
      keys.push(key);
    }
    const { errors } = await runSteps([{ id: 'stuck', function: stuck, timeout: '30ms', retry: quickly }]);
    expect(errors).toMatchObject([{ code: 'timeout', attempts: 3 }]);
    expect(keys).toEqual([keys[0], keys[0], keys[0]]);
  });

  test('heartbeats keep it alive past its timeout, and say what it waits for', async () => {
    async function slow(_doc, { heartbeat }) {
      for (let page = 0; page < 70; page++) {
        heartbeat(`page ${page}`);
        await sleep(10);
      }
      return 'done';
    }
    const waits = [];
    const steps = [{ id: 'slow', function: slow, timeout: '400ms', retry: { attempts: 1 }, into: 'slow' }];
    const { outputs } = await runSteps(steps, [{}], { onProgress: (progress) => waits.push(progress.waits) });
    expect(outputs).toEqual([{ slow: 'done' }]);
    expect(JSON.stringify(waits)).toMatch(/page \d/);
  });

  test.each([
    ['an error', new Error('no good'), 3],
    ['text', 'no good', 3],
    ['retry: false', Object.assign(new Error('no good'), { retry: false }), 1],
    ['a 404', Object.assign(new Error('no good'), { status: 404 }), 1],
    ['a 500', Object.assign(new Error('no good'), { status: 500 }), 3],
    ['a 429', Object.assign(new Error('no good'), { status: 429 }), 3],
  ])('throwing %s fails after the right number of attempts', async (_name, thrown, attempts) => {
    const { errors } = await runSteps([{ id: 'code', function: () => Promise.reject(thrown), retry: quickly }]);
    expect(errors).toMatchObject([{ code: 'function', message: 'no good', attempts }]);
  });

  test("with a service, a 429 pauses it and uses none of the document's attempts", async () => {
    const times = [];
    function ask() {
      if (times.push(performance.now()) > 1) return 'answered';
      throw Object.assign(new Error('slow down'), { status: 429, headers: new Headers({ 'retry-after': '0.2' }) });
    }
    const steps = [{ id: 'ask', function: { use: ask, service: 'api' }, retry: { attempts: 1 }, into: 'ask' }];
    expect((await runSteps({ services: { api: {} }, steps })).outputs).toEqual([{ ask: 'answered' }]);
    expect(times[1] - times[0]).toBeGreaterThan(190);
  });

  test('a result that JSON cannot hold fails its document alone', async () => {
    const cycle = {};
    cycle.self = cycle;
    const unreadable = { toJSON: () => JSON.parse('{') };
    const results = [new Map(), Number.NaN, cycle, unreadable, 'fine'];
    const steps = [{ id: 'code', function: ({ n }) => results[n], retry: quickly, into: 'n' }];
    const { errors, outputs } = await runSteps(
      steps,
      results.map((_result, n) => ({ n })),
    );
    expect(errors.map(({ code }) => code)).toEqual(['value', 'value', 'limit.nesting', 'value']);
    expect(outputs).toEqual([{ n: 'fine' }]);
  });

  test('with batch, it gets the items and gives a result for each', async () => {
    const steps = [
      {
        id: 'twice',
        function: (items) => items.map((n) => n * 2),
        batch: { item: '${doc.n}', size: 2, wait: '1m' },
        into: 'n',
      },
    ];
    const { outputs, summary } = await runSteps(
      steps,
      [1, 2, 3, 4].map((n) => ({ n })),
    );
    expect(outputs.map(({ n }) => n)).toEqual([2, 4, 6, 8]);
    expect(summary.steps[0].calls).toBe(2);
  });

  test('closures with one source text do not share cached results', async () => {
    const adding = (amount) => ({ id: `add${amount}`, function: (doc) => doc.n + amount, cache: true });
    const { outputs } = await runSteps({ steps: [adding(1), adding(2)], output: '${steps}' }, [{ n: 0 }]);
    expect(outputs).toEqual([{ add1: 1, add2: 2 }]);
  });

  test('editing a helper of its module starts a new batch', async () => {
    const project = createProject({
      'pipeline.yaml': { steps: [{ id: 'label', function: './label.mjs#label', into: 'label' }] },
      'label.mjs': "import { word } from './lib/word.mjs';\nexport const label = () => word;",
      'lib/word.mjs': "export const word = 'old';",
      'docs.jsonl': [{ n: 1 }, { n: 2 }],
    });
    await project.run(['--limit', '1']);
    project.write('lib/word.mjs', "export const word = 'new';");
    expect((await project.run()).stderr).toMatch(/steps changed/);
    expect(project.lines('out.jsonl').map(({ label }) => label)).toEqual(['new', 'new']);
  });

  test('a module edited after it was imported does not pass old results for new', async () => {
    const steps = [{ id: 'label', function: './label.mjs', cache: true, into: 'label' }];
    const project = createProject({
      'pipeline.yaml': { steps },
      'label.mjs': "export default () => 'old';",
      'docs.jsonl': [{}],
    });
    await runSteps(steps, [{}], { project });
    project.write('label.mjs', "export default () => 'new';");
    await runSteps(steps, [{}], { project });
    await project.run();
    expect(project.lines('out.jsonl')).toEqual([{ label: 'new' }]);
  });

  test.each([
    ['./none.mjs', /there is no file/],
    ['./code.mjs#lable', /did you mean "?label/],
    ['./code.mjs#label', /is not a function/],
  ])('%s is a mistake', async (reference, message) => {
    const project = createProject({ 'code.mjs': 'export const label = 1;' });
    await expect(runSteps([{ id: 'code', function: reference }], [], { project })).rejects.toThrow(message);
  });
});
