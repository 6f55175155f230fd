import { expect, test, vi } from 'vitest';
import { patiently } from '../steps/support.js';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';
import { example, inline, stored, texts, values } from './support.js';

async function answer(project, args, request, env = {}) {
  const ended = await project.millrace(['document-worker', ...args], { stdin: JSON.stringify(request), env });
  return { ...ended, response: ended.stdout ? JSON.parse(ended.stdout) : undefined };
}

const book = { TITLE: values('A Christmas Carol'), AUTHOR: values('Charles Dickens') };

test("the specification's fields enrichment", async () => {
  const project = createProject({ 'store/Documents/carol.txt': 'word '.repeat(28_944) });
  const fields = {
    ...book,
    CONTENT: stored('/Documents/carol.txt'),
    COVER_PIC: [{ data: 'Q292ZXI=', encoding: 'base64' }],
  };
  const { response } = await answer(
    project,
    [example('word-count.js')],
    { fields },
    { CAF_WORKER_DATASTORE_PATH: 'store' },
  );
  expect(response).toEqual({
    fieldChanges: {
      WORD_COUNT: { action: 'add', values: values('28944') },
      PAGE_COUNT: { action: 'add', values: values('116') },
      PUBLISHER: { action: 'add', values: values('Chapman and Hall', 'Elliot Stock') },
    },
  });
});

test("the specification's composite document", async () => {
  const child = (index, name) => ({ reference: `mail.msg:${index}`, fields: { FILENAME: values(name) } });
  const document = {
    reference: 'mail.msg',
    fields: { subject: values('FW: plans') },
    subdocuments: [child(0, 'a.env'), child(1, 'b.json')],
  };
  const { response } = await answer(createProject(), [example('family-hashing.js')], { document });
  const hash = values(expect.stringMatching(/^[\da-f]{16}$/));
  const familyHash = response.changeLog[0].changes[1].addFields.COMPARISON_HASH;
  const update = (index) => ({
    updateSubdocument: {
      index,
      reference: `mail.msg:${index}`,
      changes: [{ addFields: { FAMILY_COMPARISON_HASH: familyHash, COMPARISON_HASH: hash } }],
    },
  });
  const own = { addFields: { IS_EMAIL: values('true'), THREAD_ID: hash, COMPARISON_HASH: hash } };
  const changes = [{ removeFields: ['WORD_COUNT', 'PUBLISHER'] }, own, update(1), update(0)];
  expect(response).toEqual({ document, changeLog: [{ name: 'worker-familyhashing:1.0.0', changes }] });
});

test("the specification's scripts: inline, stored and by URL", async () => {
  const project = createProject({
    'store/Scripts/flow.js': "function onAfterProcessTask() { throw new Error('no route'); }",
  });
  const stub = await startStub(
    () => "function onProcessDocument(e) { e.document.getField('TRACKED').add(java.lang.System.getenv('SITE')); }",
  );
  const scripts = [
    inline("function onError(document, error) { document.getField('ERROR').add(error); }", 'reset.js'),
    { name: 'flow.js', storageRef: '/Scripts/flow.js', engine: 'GRAAL_JS' },
    { name: 'track.js', url: `${stub.url}/track.js`, engine: 'GRAAL_JS' },
  ];
  const flags = ['--storage', 'store', '--allow', `127.0.0.1:${stub.port}`, '--env', 'SITE'];
  const { code, response } = await answer(project, flags, { document: { fields: book }, scripts }, { SITE: 'mill' });
  expect([code, response.scripts]).toEqual([0, undefined]);
  expect(response.changeLog[0].changes).toEqual([
    { addFields: { TRACKED: values('mill'), ERROR: values('no route') } },
    {
      addFailure: {
        failureId: 'DW-GENERAL_FAILURE',
        failureMessage: 'no route',
        failureStack: expect.stringContaining('flow.js:1'),
      },
    },
  ]);
});

test('the exit code tells what came of a request, and standard output has only the response', async () => {
  const project = createProject({
    'names.mjs': "export function processDocument(document) { console.log('noise'); document.setReference('x'); }",
    'strict.mjs':
      "export default { enableExceptionOnFailure: true, processDocument: (d) => d.addFailure('F', 'bad') };",
  });
  expect(await answer(project, [], { fields: book })).toMatchObject({ code: 0, stdout: '{}\n' });
  expect(await answer(project, ['names.mjs'], {})).toMatchObject({
    code: 0,
    stderr: 'noise\n',
    response: { changeLog: [{}] },
  });
  const refusals = [
    [['names.mjs'], { fields: {} }, 1, 'RESULT_EXCEPTION: a worker cannot set a reference'],
    [['strict.mjs'], {}, 1, 'RESULT_EXCEPTION: F: bad'],
    [[], { documents: [] }, 2, 'INVALID_TASK: the message has the unknown key "documents"'],
    [['--check'], { scripts: [] }, 2, 'unknown key "scripts"'],
    [['missing.mjs'], {}, 2, 'cannot load missing.mjs'],
  ];
  for (const [args, request, code, text] of refusals)
    expect(await answer(project, args, request)).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(text),
    });
});

test('with a port it serves until it is told to stop', async () => {
  const running = createProject().start(['document-worker', example('word-count.js'), '--port', '0']);
  const [url] = await vi.waitUntil(() => /http:\S+(?=\n)/.exec(running.stderr), patiently);
  const post = (body, type = 'application/json') =>
    fetch(url, { method: 'POST', headers: { 'content-type': type }, body });
  const counted = await post(JSON.stringify({ fields: { CONTENT: values('two words') } }));
  expect((await counted.json()).fieldChanges.WORD_COUNT.values).toEqual(values('2'));
  const statuses = [
    await post('{'),
    await post('{}', 'text/plain'),
    await post(JSON.stringify({ fields: { CONTENT: stored('x') } })),
  ];
  expect(statuses.map(({ status }) => status)).toEqual([400, 415, 422]);
  running.child.kill('SIGTERM');
  expect(await running.ended).toMatchObject({ code: 0 });
});

test('the example pipeline runs', async () => {
  const project = createProject();
  const { code } = await project.millrace([
    'run',
    example('pipeline.yaml'),
    example('documents.jsonl'),
    '-o',
    'out.jsonl',
  ]);
  const [mill, order] = project.lines('out.jsonl');
  const counts = [mill, order, order.subdocuments[0]].map((document) => texts(document, 'WORD_COUNT'));
  expect([code, ...counts]).toEqual([0, ['20'], ['4'], undefined]);
  expect(texts(order.subdocuments[0], 'FAMILY_COMPARISON_HASH')).toEqual(texts(order, 'COMPARISON_HASH'));
});
