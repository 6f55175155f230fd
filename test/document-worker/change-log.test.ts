import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { checkDocumentFile, createHost, effectiveDocument } from 'millrace/document-worker';
import { describe, expect, test } from 'vitest';
import { fc, runs } from '../support/fuzz.js';
import { family, hop, runScripts, values } from './support.js';

const apply = (document, ...changes) => effectiveDocument({ document, changeLog: [{ changes }] });
const failure = { failureId: 'F' };

test.each([
  [{ reference: 'a' }, { setReference: { value: 'b' } }, { reference: 'b' }],
  [{ reference: 'a' }, { setReference: {} }, {}],
  [
    { fields: { A: values('1') } },
    { addFields: { A: values('1', '2'), B: [], C: null } },
    { fields: { A: values('1', '1', '2'), B: [] } },
  ],
  [
    { fields: { A: values('1'), B: values('1'), C: values('1') } },
    { setFields: { A: null, B: [] } },
    { fields: { B: [], C: values('1') } },
  ],
  [{ fields: { A: values('1'), a: values('2') } }, { removeFields: ['A', 'Z'] }, { fields: { a: values('2') } }],
  [{ failures: [failure] }, { addFailure: failure }, { failures: [failure, failure] }],
  [{}, { addFailure: {} }, {}],
  [
    { failures: [failure], subdocuments: [{ failures: [failure] }] },
    { setFailures: [] },
    { failures: [], subdocuments: [{ failures: [failure] }] },
  ],
  [{}, { addSubdocument: {} }, { subdocuments: [{}] }],
  [
    { subdocuments: [{ reference: 'a' }] },
    { insertSubdocument: { index: 0 } },
    { subdocuments: [{}, { reference: 'a' }] },
  ],
  [
    { subdocuments: [null, { reference: 'a' }] },
    { removeSubdocument: { index: 0 } },
    { subdocuments: [{ reference: 'a' }] },
  ],
  [
    {},
    { removeFields: ['A'], setFields: { A: values('2'), B: values('2') }, addFields: { B: values('1') } },
    { fields: { B: values('2') } },
  ],
  [{ fields: { A: [{ data: null, encoding: null }] } }, null, { fields: { A: values('') } }],
])('%j with %j', (document, change, expected) => expect(apply(document, change)).toEqual(expected));

test('an index counts in the list as it stands, and a reference is checked before the nested changes', () => {
  const renamed = { updateSubdocument: { index: 0, reference: 'b', changes: [{ setReference: { value: 'c' } }] } };
  expect(apply(family, { removeSubdocument: { index: 0, reference: 'a' } }, renamed).subdocuments).toEqual([
    { reference: 'c' },
  ]);
  expect(() => apply(family, renamed)).toThrow('changeLog.0.changes.0 expects another reference');
});

test.each([
  [{ document: { fields: { A: [{ data: 'x', other: 1 }] } } }, 'document.fields.A.0 has the unknown key "other"'],
  [{ document: { fields: { A: [null] } } }, 'document.fields.A.0 must be an object'],
  [{ document: { fields: { A: [{ data: 'x', encoding: 'local_ref' }] } } }, 'is a local_ref'],
  [
    { changeLog: [null, { changes: [{}, { insertSubdocument: { index: 1 } }] }] },
    'changeLog.1.changes.1 names subdocument 1',
  ],
  [{ changeLog: [{ changes: [{ removeSubdocument: {} }] }] }, 'removeSubdocument needs "index"'],
  [{ scripts: [{ script: '' }] }, 'scripts.0 needs "engine"'],
  [{ scripts: [{ script: '', engine: 'NASHORN' }] }, 'must be GRAAL_JS'],
  [{ scripts: [{ script: '', storageRef: 'a', engine: 'GRAAL_JS' }] }, 'only one of'],
  [{ scripts: [{ url: 'nonsense', engine: 'GRAAL_JS' }] }, 'malformed URL'],
  [{ fields: {}, scripts: [] }, 'unknown key "scripts"'],
  [Buffer.from('{"document":'), 'not JSON'],
])('invalid task %#', async (request, text) => {
  expect(await createHost().answer(request)).toEqual({ status: 'INVALID_TASK', text: expect.stringContaining(text) });
});

test('a response has the base document, the log so far and one entry; the worker sees the effective document', async () => {
  const changeLog = [{ name: 'earlier', changes: [{ addFields: { A: values('2') } }] }];
  const seen = [];
  const processDocument = (document) => seen.push(...document.getField('A').getStringValues());
  const request = { document: family, changeLog, customData: { key: 'value' } };
  const { response } = await hop({ name: 'w', version: '2', processDocument }, request);
  expect(response).toEqual({ document: family, changeLog: [...changeLog, { name: 'w:2' }] });
  expect(seen).toEqual(['1', '2']);
});

test('net changes come in the order that workers write', async () => {
  function processDocument(root) {
    const children = root.getSubdocuments();
    const added = children.add('new');
    added.getField('TEXT').add(Buffer.from('é'));
    added.getField('BYTES').add(Buffer.of(255));
    added.getField('EMPTY').clear();
    children.add('gone').delete();
    children.get(0).setReference('renamed');
    children.get(1).delete();
    root.addFailure('F', null);
    root.getField('A').set('1');
    root.getField('B').add(Buffer.from('é'));
    root.getField('C').clear();
    root.setReference(null);
  }
  const { changes, failed } = await hop(
    { processDocument, processSubdocumentsSeparately: false },
    { document: family },
  );
  expect(failed).toBe(true);
  expect(changes).toEqual([
    { setReference: {} },
    { removeFields: ['C'] },
    { addFields: { B: [{ data: 'w6k=', encoding: 'base64' }] } },
    { setFields: { A: values('1') } },
    { addFailure: failure },
    { removeSubdocument: { index: 1, reference: 'b' } },
    { updateSubdocument: { index: 0, reference: 'a', changes: [{ setReference: { value: 'renamed' } }] } },
    {
      addSubdocument: {
        reference: 'new',
        fields: { TEXT: values('é'), BYTES: [{ data: '/w==', encoding: 'base64' }] },
      },
    },
  ]);
});

describe('for random edits, the recorded log turns the base document into the edited one', () => {
  const name = fc.constantFrom('A', 'a', '0', '__proto__', 'constructor');
  const text = fc.constantFrom('', 'x', 'y', '\0', '\ud800', 'é');
  const { tree } = fc.letrec((tie) => ({
    tree: fc.record({
      reference: fc.option(text),
      fields: fc.uniqueArray(fc.tuple(name, fc.array(text, { maxLength: 2 })), { selector: ([key]) => key }),
      failures: fc.array(text, { maxLength: 2 }),
      children: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie('tree'), { maxLength: 4 })),
    }),
  }));
  const verbs = 'add set clear resetField rename fail forgive addChild delete delete reset'.split(' ');
  const edits = fc.array(
    fc.record({ path: fc.array(fc.nat(5), { maxLength: 2 }), verb: fc.constantFrom(...verbs), name, text }),
    {
      maxLength: 30,
      size: 'max',
    },
  );

  const toData = ({ reference, fields, failures, children }) => ({
    reference,
    fields: Object.fromEntries([...fields].map(([key, list]) => [key, values(...list)])),
    failures: failures.map((failureId) => ({ failureId })),
    subdocuments: children.map(toData),
  });
  const canonical = ({ reference = null, fields = {}, failures = [], subdocuments = [] }) => [
    reference,
    Object.entries(fields)
      .filter(([, list]) => list.length > 0)
      .sort(([a], [b]) => (a < b ? -1 : 1)),
    failures,
    subdocuments.map(canonical),
  ];

  /** The same edits on plain data, with none of the product's code. */
  function expected(base, list) {
    const copy = (from) => ({ ...from, from, fields: new Map(from.fields), children: from.children.map(copy) });
    const root = copy(base);
    for (const { path, verb, name, text } of list) {
      let [parent, node] = [undefined, root];
      for (const step of path)
        if (node.children.length) [parent, node] = [node, node.children[step % node.children.length]];
      if (verb === 'add') node.fields.set(name, [...(node.fields.get(name) ?? []), text]);
      if (verb === 'set') node.fields.set(name, [text]);
      if (verb === 'clear') node.fields.delete(name);
      if (verb === 'resetField') node.fields.set(name, new Map(node.from.fields).get(name) ?? []);
      if (verb === 'rename') node.reference = text;
      if (verb === 'fail') node.failures = [...node.failures, text];
      if (verb === 'forgive') node.failures = [];
      if (verb === 'addChild') node.children.push(copy({ reference: text, fields: [], failures: [], children: [] }));
      if (verb === 'delete') parent?.children.splice(parent.children.indexOf(node), 1);
      if (verb === 'reset') Object.assign(node, copy(node.from));
    }
    return canonical(toData(root));
  }

  function edit(root, list) {
    for (const { path, verb, name, text } of list) {
      let node = root;
      for (const step of path)
        if (node.hasSubdocuments()) node = node.getSubdocuments().get(step % node.getSubdocuments().size());
      if (verb === 'add' || verb === 'set' || verb === 'clear') node.getField(name)[verb](text);
      if (verb === 'resetField') node.getField(name).reset();
      if (verb === 'rename') node.setReference(text);
      if (verb === 'fail') node.addFailure(text, null);
      if (verb === 'forgive') node.getFailures().clear();
      if (verb === 'addChild') node.getSubdocuments().add(text);
      if (verb === 'delete' && node !== root) node.delete();
      if (verb === 'reset') node.reset();
    }
  }

  const worker = (list) => ({ processSubdocumentsSeparately: false, processDocument: (root) => edit(root, list) });
  const handler = (event, list) => `function ${event}(e) { (${edit})(e.rootDocument, ${JSON.stringify(list)}); }`;

  test('by a worker', () =>
    fc.assert(
      fc.asyncProperty(tree, edits, async (base, list) => {
        const { document } = await hop(worker(list), { document: toData(base) });
        expect(canonical(document)).toEqual(expected(base, list));
      }),
      runs(500),
    ));

  test('by a script, a worker and a script in turn', () =>
    fc.assert(
      fc.asyncProperty(tree, edits, edits, edits, async (base, before, during, after) => {
        const scripts = [handler('onProcessTask', before), handler('onAfterProcessTask', after)];
        const { document } = await runScripts(scripts, { document: toData(base), worker: worker(during) });
        expect(canonical(document)).toEqual(expected(base, [...before, ...during, ...after]));
      }),
    ));
});

test.each([
  [{ scripts: [] }, 'unknown key "scripts"'],
  [{ document: { reference: null } }, 'must be a string'],
  [{ document: { fields: { A: [{}] } } }, 'needs "data"'],
  [{ changeLog: [{ changes: [{}] }] }, 'exactly one operation'],
])('the schema for files refuses %j, which a worker takes', async (file, message) => {
  expect(() => checkDocumentFile(file)).toThrow(message);
  await hop({}, file);
});

const samples = new URL('../../../shared/samples/document-worker/', import.meta.url);

describe.skipIf(!existsSync(samples))("upstream's samples", () => {
  const read = (name) => JSON.parse(readFileSync(new URL(name, samples), 'utf8'));

  test('pass or fail the schema as their names say', () => {
    for (const name of readdirSync(samples).filter((each) => each.endsWith('.json'))) {
      const check = expect(() => checkDocumentFile(read(name)), name);
      (name.startsWith('valid') ? check.not : check).toThrow();
    }
  });

  test('are not all usable', async () => {
    for (const name of ['validChangeLogOnly.json', 'validDocumentOnly.json'])
      expect(await createHost().answer(read(name))).toMatchObject({ status: 'INVALID_TASK' });
    const request = read('validDocAndChangeLog.json');
    const { response } = await hop({}, request);
    expect({ ...response, changeLog: response.changeLog.slice(0, -1) }).toEqual(request);
  });
});
