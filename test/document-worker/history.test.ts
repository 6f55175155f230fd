import { effectiveDocument } from 'millrace/document-worker';
import { expect, test } from 'vitest';
import { applyResponse } from '../../src/edges/document-worker/exchange.js';
import { historyOf } from '../../src/edges/document-worker/history.js';
import { family, values } from './support.js';

const created = { type: 'created', at: 0, key: 'job', pipeline: 'p' };
const adding = (name, field) => ({ name, changes: [{ addFields: { [field]: values('x') } }] });
const completed = (step, more) => ({ type: 'completed', step, at: 0, ...more });

function worked(step, entry, block = undefined) {
  const { result, changes } = applyResponse(
    { form: 'composite', document: family, name: step },
    { changeLog: [entry] },
  );
  return completed(step, { result, changes, block });
}

test("workers' entries read back as written, and other steps' changes under their ids", () => {
  const history = historyOf({ ...family, id: 1 }, [
    created,
    worked('one', adding('one:1', 'B')),
    worked('idle', { name: 'idle:1' }),
    completed('aside', { output: 5, into: ['id'] }),
    completed('rename', { output: 'z', into: ['subdocuments', 1, 'reference'] }),
    { type: 'forked', step: 'both', at: 0, branches: 2 },
    worked('left', adding('left:1', 'L'), 1),
    worked('right', adding('right:1', 'R'), 2),
    completed('both', { output: {} }),
  ]);
  const rename = { updateSubdocument: { index: 1, reference: 'b', changes: [{ setReference: { value: 'z' } }] } };
  expect(history).toEqual({
    document: family,
    changeLog: [
      adding('one:1', 'B'),
      { name: 'idle:1' },
      { name: 'rename', changes: [rename] },
      adding('left:1', 'L'),
      adding('right:1', 'R'),
    ],
  });
  expect(Object.keys(effectiveDocument(history).fields)).toEqual(['A', 'B', 'L', 'R']);
});

test('a branch that never joined leaves no entry, and a reply that only looks like a log is not believed', () => {
  const { changeLog } = historyOf(family, [
    created,
    { type: 'forked', step: 'both', at: 0, branches: 2 },
    worked('left', adding('left:1', 'L'), 1),
    { type: 'tolerated', step: 'both', at: 0, error: { code: 'x', message: 'x' } },
    completed('lookup', { result: { changeLog: [adding('other', 'O')] } }),
    worked('last', adding('last:1', 'Z')),
  ]);
  expect(changeLog).toEqual([adding('last:1', 'Z')]);
});

test('what a rerun went back over is not in the history', () => {
  const rewound = { type: 'rewound', at: 0, to: 2, kept: { generation: 0, taskCount: 2, eventCount: 3 } };
  const [first, undone, redone] = [adding('a:1', 'B'), adding('b:1', 'C'), adding('b:2', 'D')];
  const events = [created, worked('a', first), worked('b', undone), rewound, worked('b', redone)];
  expect(historyOf(family, events).changeLog).toEqual([first, redone]);
});

test('a job that ends as no CAF document has no such history', () => {
  expect(() => historyOf(family, [created, completed('s', { output: 5, into: ['fields'] })])).toThrow(
    'document.fields must be',
  );
});
