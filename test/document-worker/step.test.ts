import { readdirSync } from 'node:fs';
import { definePipeline } from 'millrace';
import { serveHttp, TransientError } from 'millrace/document-worker';
import { expect, onTestFinished, test } from 'vitest';
import { runSteps } from '../steps/support.js';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { example, family, inline, stored, texts, values } from './support.js';

const calling = ({ url }, settings = {}, more = {}) => ({
  services: { worker: { url, retry: { delay: '1ms' } } },
  steps: [{ id: 'work', documentWorker: { service: 'worker', ...settings }, ...more }],
});
const scripted = (id, code, more = {}) => ({
  id,
  documentWorker: { scripts: [{ script: `function onProcessTask(e) { var doc = e.rootDocument; ${code} }` }] },
  ...more,
});

async function serve(worker, options = {}) {
  const server = await serveHttp(worker, options);
  onTestFinished(server.close);
  return server;
}

test('an enrichment sends the fields alone, and its changes are applied', async () => {
  const fieldChanges = {
    A: { values: values('2') },
    B: { action: 'replace', values: values('3') },
    C: { action: 'replace' },
    D: { action: 'add' },
  };
  const stub = await startStub(() => ({ fieldChanges, failures: [{ failureId: 'F' }, {}] }));
  const fields = { A: values('1'), B: values('1'), C: values('1') };
  const settings = { path: '/enrich', form: 'enrichment', customData: { id: '${doc.id}' } };
  const { outputs } = await runSteps(calling(stub, settings), [{ id: 7, reference: 'r', fields }]);
  expect(stub.calls.map(({ path, body }) => [path, body])).toEqual([['/enrich', { fields, customData: { id: '7' } }]]);
  expect(outputs).toEqual([
    { id: 7, reference: 'r', fields: { A: values('1', '2'), B: values('3') }, failures: [{ failureId: 'F' }] },
  ]);
});

test('a composite passes its scripts on untouched, and takes every entry of the reply', async () => {
  const stub = await startStub(({ body }) => ({
    document: body.document,
    changeLog: [
      { changes: [{ removeSubdocument: { index: 0 } }] },
      { changes: [{ updateSubdocument: { index: 0, reference: 'b', changes: [{ addFields: { X: values('x') } }] } }] },
    ],
  }));
  const scripts = [inline('throw new Error(`${never}`)', 's.js')];
  const { outputs } = await runSteps(calling(stub, { scripts }), [{ ...family, id: 1 }]);
  expect(stub.calls[0].body).toEqual({ document: family, scripts });
  expect(outputs).toEqual([{ ...family, id: 1, subdocuments: [{ reference: 'b', fields: { X: values('x') } }] }]);
});

test.each([
  [
    { changeLog: [{ changes: [{ addFields: { X: values('x') } }, { removeSubdocument: { index: 5 } }] }] },
    'changeLog.0.changes.1 names subdocument 5',
  ],
  [{ document: {} }, 'no entry'],
  [{ fieldChanges: {} }, 'unknown key'],
  [reply(400, 'no'), 'HTTP 400'],
])('bad reply %# changes nothing and is not asked for again', async (answer, message) => {
  const stub = await startStub(() => answer);
  const definition = {
    ...calling(stub, {}, { onError: 'continue' }),
    output: ['${doc}', '${job.errors.work.message}'],
  };
  const { outputs } = await runSteps(definition, [family]);
  expect([outputs[0], stub.calls.length]).toEqual([[family, expect.stringContaining(message)], 1]);
});

test('a document that no worker would take fails before any call', async () => {
  const stub = await startStub(() => ({}));
  const { errors } = await runSteps(calling(stub), [
    { fields: { A: 'text' } },
    { fields: { A: [{ data: 'f', encoding: 'local_ref' }] } },
  ]);
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining('document.fields.A must be a list'),
    expect.stringContaining('local_ref'),
  ]);
  expect(stub.calls).toEqual([]);
});

test('a hosted worker is retried when transient, and the queue that its script chose is reported', async () => {
  let calls = 0;
  const server = await serve((document) => {
    document.getField('N').add(++calls);
    if (calls === 1) throw new TransientError('later');
  });
  const scripts = [inline("function onProcessTask(e) { e.task.getResponse().getSuccessQueue().set('next»a'); }")];
  const { outputs } = await runSteps(calling(server, { scripts }, { pick: '${result.queue}', into: 'queue' }));
  expect(outputs).toEqual([{ fields: { N: values('2') }, queue: 'next»a' }]);
});

test('installed scripts and custom data can go on to the next step', async () => {
  const code = `thisScript.install(); var hops = Number(doc.getCustomData('hops')) + 1; doc.getField('HOPS').add(hops); e.task.getResponse().getCustomData().put('hops', hops);`;
  const next = {
    id: 'two',
    documentWorker: { scripts: '${steps.one.scripts}', customData: '${steps.one.customData}' },
  };
  const { outputs } = await runSteps([scripted('one', code), next]);
  expect(texts(outputs[0], 'HOPS')).toEqual(['1', '2']);
});

test('a script that loops gives its own document a failure', async () => {
  const step = scripted('s', `while (doc.getReference() === 'bad'); doc.getField('OK').add('yes');`, { timeout: '2s' });
  const { outputs } = await runSteps([step], [{ reference: 'bad' }, {}]);
  expect(outputs).toMatchObject([
    { failures: [{ failureId: 'DW-GENERAL_FAILURE' }] },
    { fields: { OK: values('yes') } },
  ]);
});

test("a local worker's error is recorded without the pipeline's credentials", async () => {
  const project = createProject({ 'w.mjs': "export default () => { throw new Error('bad key made-up-token-123'); };" });
  const services = { api: { headers: { 'x-api-key': 'made-up-token-123' } } };
  const steps = [{ id: 's', documentWorker: { module: './w.mjs', service: 'api' } }];
  const { outputs } = await runSteps({ services, steps }, [{}], { project });
  expect(outputs[0].failures[0].failureMessage).toContain('bad key');
  expect(JSON.stringify(outputs)).not.toContain('made-up-token');
});

test('parallel workers merge, unless they write the same field or list of subdocuments', async () => {
  const both = (left, right) =>
    runSteps([{ id: 'both', parallel: { a: [scripted('a', left)], b: [scripted('b', right)] } }], [family]);
  const { outputs } = await both(
    `doc.getField('A').add('2')`,
    `doc.getField('B').add('3'); doc.getSubdocuments().get(0).delete()`,
  );
  expect(outputs).toEqual([
    { reference: 'root', fields: { A: values('1', '2'), B: values('3') }, subdocuments: [{ reference: 'b' }] },
  ]);
  expect((await both(`doc.getField('A').add('2')`, `doc.getField('A').add('3')`)).errors).toMatchObject([
    { code: 'conflict' },
  ]);
  expect(
    (await both('doc.getSubdocuments().get(0).delete()', `doc.getSubdocuments().get(1).setReference('c')`)).errors,
  ).toMatchObject([{ code: 'conflict' }]);
});

test('a blob is read in place by a local worker, and copied to the shared folder for a remote one', async () => {
  const project = createProject({ 'store/other': '' });
  const files = await startStub(() => reply(200, 'three more words', { 'content-type': 'application/octet-stream' }));
  const server = await serve((await import(example('word-count.js'))).default, { storage: project.path('store') });
  const { services, steps } = calling(server, { storage: 'store' });
  const download = { id: 'file', http: { url: files.url }, pick: stored('${result.$blob}'), into: 'fields.CONTENT' };
  const local = { id: 'local', documentWorker: { module: example('word-count.js') } };
  const { outputs } = await runSteps({ services, steps: [download, local, ...steps] }, [{}], { project });
  expect(texts(outputs[0], 'WORD_COUNT')).toEqual(['3', '3']);
  expect(readdirSync(project.path('store')).sort()).toEqual([texts(outputs[0], 'CONTENT')[0], 'other']);
});

test("a script's URL is trusted and pinned where the pipeline has it, and guarded where a document does", async () => {
  const stub = await startStub(
    (_call, { calls }) => `function onProcessTask(e) { e.rootDocument.getField('V').add(${calls.length}); }`,
  );
  const scripts = [{ url: stub.url, engine: 'GRAAL_JS' }];
  const chosen = await runSteps([{ id: 's', documentWorker: { scripts: '${doc.scripts}' } }], [{ scripts }]);
  expect(chosen.outputs[0].failures[0].failureMessage).toContain('private, loopback or reserved');
  const { outputs } = await runSteps([{ id: 's', documentWorker: { scripts } }], [{}, {}, {}]);
  expect(outputs.flatMap((document) => texts(document, 'V'))).toEqual(['1', '1', '1']);
});

test("a script's URL keeps its text for every step of a resumed batch, and no longer", async () => {
  const stub = await startStub(
    (_call, { calls }) => `function onProcessTask(e) { e.rootDocument.getField('V').add(${calls.length}); }`,
  );
  const scripts = [{ url: stub.url, engine: 'GRAAL_JS' }];
  const steps = ['first', 'second'].map((id) => ({ id, documentWorker: { scripts } }));
  const versions = ({ outputs }) => outputs.flatMap((document) => texts(document, 'V'));
  const { project } = await runSteps(steps, [{}, {}], { limit: 1 });
  expect(versions(await runSteps(steps, [{}, {}], { project }))).toEqual(['1', '1', '1', '1']);
  const chosen = { id: 'chosen', documentWorker: { scripts: '${doc.scripts}' } };
  const next = await runSteps([steps[0], chosen], [{ scripts }], { project, fresh: true });
  expect(versions(next)).toEqual(['2']);
  expect(next.outputs[0].failures[0].failureMessage).toContain('private, loopback or reserved');
});

test('a script that a cached fetch step brings stays the same when the batch is resumed', async () => {
  const stub = await startStub(
    (_call, { calls }) => `function onProcessTask(e) { e.rootDocument.getField('V').add(${calls.length}); }`,
  );
  const steps = [
    { id: 'rules', fetch: { url: stub.url }, cache: true },
    { id: 'apply', documentWorker: { scripts: "${[{ storageRef: steps.rules.$blob, engine: 'GRAAL_JS' }]}" } },
  ];
  const { project } = await runSteps(steps, [{}, {}], { limit: 1 });
  const { outputs } = await runSteps(steps, [{}, {}], { project });
  expect(outputs.flatMap((document) => texts(document, 'V'))).toEqual(['1', '1']);
});

test.each([
  [{}, 'needs "service", "queue", "module" or "scripts"'],
  [{ form: 'enrichment', scripts: [{ script: '' }] }, 'the enrichment form has no scripts'],
  [{ scripts: [{ name: 'empty' }] }, 'a script needs'],
  [{ scripts: [], storage: 'nowhere' }, 'there is no folder'],
  [{ scripts: [], storage: '.' }, 'may not reach local files', { restricted: true }],
  [{ module: example('word-count.js') }, 'may not reach local files', { restricted: true }],
])('%j is a mistake', async (documentWorker, message, options = {}) => {
  await expect(definePipeline({ steps: [{ id: 's', documentWorker }] }, { ...options })).rejects.toThrow(message);
});
