import { expect, test } from 'vitest';
import { defineStep, Fault, z } from '#dist/index.js';
import { installMillrace, runSteps } from '../steps/support.js';
import { createProject } from '../support/project.js';

const moduleOf = (method) => `
  import { defineStep, fields, z } from 'millrace';
  export default defineStep({
    name: 'recase',
    schema: z.strictObject({ text: fields.template }),
    build({ text }, context) {
      const template = context.template(text, ['text']);
      return {
        prepare: (scope) => template.evaluate(scope),
        identify: (value) => value,
        send: async (value) => ({ type: 'output', result: value.${method}() }),
      };
    },
  });`;

function projectWith(recase) {
  const project = createProject({
    'pipeline.yaml': { use: ['./recase.mjs'], steps: [{ id: 'a', recase, cache: true, into: 'text' }] },
    'recase.mjs': moduleOf('toUpperCase'),
    'docs.jsonl': [{ text: 'Rye' }],
  });
  installMillrace(project);
  return project;
}

const kindOf = (name, send) =>
  defineStep({
    name,
    schema: z.unknown(),
    build: (settings) => ({ prepare: () => 'same', identify: String, send: async () => send(settings) }),
  });

test('a kind is added with use, and editing it outdates its cached results', async () => {
  const project = projectWith({ text: '${doc.text}' });
  await project.run();
  expect(project.lines('out.jsonl')).toEqual([{ text: 'RYE' }]);
  project.write('recase.mjs', moduleOf('toLowerCase'));
  await project.run();
  expect(project.lines('out.jsonl')).toEqual([{ text: 'rye' }]);
});

test('its settings are checked like any others', async () => {
  const { code, stderr } = await projectWith({ txet: 'a' }).millrace(['check', 'pipeline.yaml']);
  expect(code).toBe(2);
  expect(stderr).toMatch(/pipeline\.yaml:\d+:\d+.*unknown key "txet".*text/);
});

test('kinds and settings do not share cached results', async () => {
  const kinds = ['one', 'two'].map((name) => kindOf(name, (settings) => ({ type: 'output', result: name + settings })));
  const steps = [
    { id: 'a', one: 1 },
    { id: 'b', two: 1 },
    { id: 'c', two: 2 },
  ].map((step) => ({ ...step, cache: true }));
  const { outputs } = await runSteps({ steps, output: '${steps}' }, [{}], { kinds });
  expect(outputs).toEqual([{ a: 'one1', b: 'two1', c: 'two2' }]);
});

test('its results become JSON', async () => {
  const kinds = [kindOf('make', () => ({ type: 'output', result: { id: 2n ** 63n, at: new Date(0) } }))];
  const { outputs } = await runSteps([{ id: 'a', make: {}, into: '.' }], [{}], { kinds });
  expect(outputs).toEqual([{ id: 2n ** 63n, at: '1970-01-01T00:00:00.000Z' }]);
});

test('a Fault fails the document, and any other error ends the run', async () => {
  const throwing = (error) =>
    runSteps([{ id: 'a', bad: {} }], [{}], { kinds: [kindOf('bad', () => Promise.reject(error))] });
  expect((await throwing(new Fault('mine', 'no good'))).errors).toMatchObject([{ code: 'mine', message: 'no good' }]);
  await expect(throwing(new TypeError('a bug'))).rejects.toThrow('a bug');
});

test('a name that is taken is refused, however the kind is given', async () => {
  const project = createProject({ 'kind.mjs': "export default { name: 'set', schema: {}, build() {} };" });
  await expect(runSteps({ use: ['./kind.mjs'], steps: [] }, [], { project })).rejects.toThrow(/"set" is taken/);
  await expect(runSteps([], [], { kinds: [kindOf('retry', () => {})] })).rejects.toThrow(/"retry" is taken/);
});
