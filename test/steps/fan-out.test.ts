import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { patiently, post, runSteps } from './support.js';

const range = (length) => Array.from({ length }, (_, index) => index);
const each = (steps, more = {}) => ({ id: 'each', forEach: { in: '${doc.items}', steps, ...more }, into: 'items' });
const times10 = (stub) => post('times', stub, { n: '${item}' }, { pick: '${result.n}' });
const sent = (stub) => stub.calls.map(({ body }) => body.n).sort((first, second) => first - second);

async function startMultiplier(refused = new Set()) {
  return startStub(({ body }) => (refused.has(body.n) ? reply(422) : { n: body.n * 10 }));
}

describe('forEach', () => {
  test('keeps order and its bound', async () => {
    let running = 0;
    let peak = 0;
    async function work(item) {
      peak = Math.max(peak, ++running);
      await vi.waitUntil(() => peak >= 3, patiently);
      await sleep(12 - item);
      running--;
      return item * 10;
    }
    const { outputs } = await runSteps(
      [each([{ id: 'work', function: work }], { concurrency: 3 })],
      [{ items: range(12) }],
    );
    expect(outputs).toEqual([{ items: range(12).map((n) => n * 10) }]);
    expect(peak).toBe(3);
  });

  test('takes zero items, and refuses what is no list', async () => {
    const { outputs, errors } = await runSteps([each([{ id: 'a', set: 1 }])], [{ items: [] }, { items: 'text' }]);
    expect(outputs).toEqual([{ items: [] }]);
    expect(errors).toMatchObject([{ step: 'each', message: '"in" must be a list, not a string' }]);
  });

  test('a failed item fails the step, and a retry goes on from that item', async () => {
    const refused = new Set([2]);
    const stub = await startMultiplier(refused);
    const steps = [each([times10(stub)], { concurrency: 1 })];
    const { errors, project } = await runSteps(steps, [{ items: range(4) }]);
    expect(errors).toMatchObject([{ step: 'times', code: 'http.422', item: [2] }]);
    expect(sent(stub)).toEqual([0, 1, 2]);
    refused.clear();
    expect((await runSteps(steps, [{ items: range(4) }], { project })).outputs).toEqual([{ items: [0, 10, 20, 30] }]);
    expect(sent(stub)).toEqual([0, 1, 2, 2, 3]);
  });

  test('with onError: continue, a failed item keeps its place; a dropped one does not', async () => {
    const stub = await startMultiplier(new Set([1]));
    const steps = [{ id: 'skip', when: '${item === 2}', stop: 'dropped' }, times10(stub)];
    const { outputs } = await runSteps([each(steps, { onError: 'continue' })], [{ items: range(4) }]);
    expect(outputs).toMatchObject([{ items: [0, { error: { step: 'times', code: 'http.422' } }, 30] }]);
  });

  test("nests, and an item's writes stay its own", async () => {
    const inner = {
      id: 'inner',
      forEach: { in: '${item}', steps: [{ id: 'cell', set: '${doc.row}.${index}${item}' }] },
    };
    const { outputs } = await runSteps(
      [each([{ id: 'row', set: '${index}', into: 'row' }, inner])],
      [{ items: [['a', 'b'], [], ['c']] }],
    );
    expect(outputs).toEqual([{ items: [['0.0a', '0.1b'], [], ['2.0c']] }]);
  });

  test('killed midway, it resumes and joins each item once', async () => {
    let holding = true;
    const stub = await startStub(({ body }) => (holding && body.n >= 300 ? undefined : { n: body.n * 10 }));
    const project = createProject({
      'pipeline.yaml': { steps: [each([times10(stub)], { concurrency: 8 })] },
      'docs.jsonl': [{ items: range(600) }],
    });
    const first = project.startRun();
    await vi.waitUntil(() => stub.calls.some(({ body }) => body.n >= 300), patiently);
    first.child.kill('SIGKILL');
    await first.ended;
    holding = false;
    expect((await project.run()).code).toBe(0);
    expect(project.lines('out.jsonl')).toEqual([{ items: range(600).map((n) => n * 10) }]);
    expect(stub.calls.length).toBeLessThanOrEqual(608);
    expect(new Set(stub.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(600);
  });
});

describe('split', () => {
  const split = { id: 'copies', split: { in: '${doc.items}', as: 'item' } };

  test('surviving copies are output once, and a retry reruns only the failed ones', async () => {
    const refused = new Set([1]);
    const stub = await startMultiplier(refused);
    const project = createProject({
      'pipeline.yaml': {
        steps: [split, { id: 'skip', when: '${item === 2}', stop: 'dropped' }, times10(stub)],
        output: { index: '${index}', n: '${steps.times}' },
      },
      'docs.jsonl': [{ items: range(4) }, { items: [] }, { items: [7] }],
    });
    expect((await project.run()).code).toBe(1);
    expect(project.lines('out.jsonl').map(({ n }) => n)).toEqual([0, 30, 70]);
    refused.clear();
    expect((await project.run()).code).toBe(0);
    expect(project.lines('out.jsonl').map(({ index, n }) => `${index}:${n}`)).toEqual(['0:0', '1:10', '3:30', '0:70']);
    expect(sent(stub)).toEqual([0, 1, 1, 3, 7]);
  });

  test('copies can be split again', async () => {
    const steps = [split, { id: 'again', split: { in: '${item}', as: 'part' } }];
    const { outputs } = await runSteps({ steps, output: '${doc.part}' }, [{ items: [['a', 'b'], [], ['c']] }]);
    expect(outputs).toEqual(['a', 'b', 'c']);
  });

  test('a function after it gets the copy, or the document where it was skipped', async () => {
    const steps = [
      { ...split, when: '${doc.items}' },
      { id: 'keys', function: (doc) => Object.keys(doc).join() },
    ];
    const { outputs } = await runSteps({ steps, output: '${steps.keys}' }, [{ items: [1] }, { whole: true }]);
    expect(outputs).toEqual(['items,item', 'whole']);
  });

  test('stands only at the top', async () => {
    await expect(runSteps([each([split])])).rejects.toThrow(/here, use forEach/);
  });
});

describe('chunk', () => {
  test('feeds a split, and fails a document whose text is none', async () => {
    const steps = [
      { id: 'parts', chunk: { text: '${doc.text}', by: 'sentence' } },
      { id: 'copies', split: { in: '${steps.parts}', as: 'part' } },
    ];
    const { outputs, errors } = await runSteps({ steps, output: '${doc.part}' }, [
      { text: 'One. Two.' },
      { text: 5 },
      {},
    ]);
    expect(outputs).toEqual([
      { text: 'One.', start: 0, end: 4 },
      { text: 'Two.', start: 5, end: 9 },
    ]);
    expect(errors.map(({ message }) => message)).toEqual([
      '"text" must be text, not a number',
      expect.stringContaining('doc.text is undefined'),
    ]);
  });

  test.each([
    [{ by: 'size' }, /needs "size"/],
    [{ overlap: 5 }, /needs "size"/],
    [{ size: 5, overlap: 5 }, /less than "size"/],
    [{ locale: 'en_US' }, /language tag/],
    [{ text: 'doc.text' }, /did you mean "\$\{doc\.text\}"/],
  ])('%j is a mistake', async (settings, message) => {
    await expect(runSteps([{ id: 'parts', chunk: { text: '${doc.text}', ...settings } }])).rejects.toThrow(message);
  });
});
