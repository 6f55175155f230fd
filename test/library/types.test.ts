import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { installMillrace } from '../steps/support.js';
import { createProject } from '../support/project.js';

const installed = (name) => fileURLToPath(new URL(`../../node_modules/${name}`, import.meta.url));

const imports = `import { definePipeline, defineStep, fields, loadPipeline, run, type StepFunction, z } from 'millrace';
import { testPipeline } from 'millrace/testing';`;

const right = `${imports}
interface Review { text: string }
const count: StepFunction<Review, number> = async ({ text }, { signal, heartbeat }) => {
  signal.throwIfAborted();
  heartbeat('counting');
  return text.length;
};
const repeat = defineStep({
  name: 'repeat',
  schema: z.strictObject({ text: fields.template, times: fields.count }),
  build({ text, times }, context) {
    const template = context.template(text, ['text']);
    return {
      prepare: (scope) => String(template.evaluate(scope)),
      send: async (value) => ({ type: 'output', result: value.repeat(times) }),
    };
  },
});
const pipeline = await definePipeline({
  services: { nlp: { url: 'http://127.0.0.1:8000', rate: '5/s' } },
  steps: [
    { id: 'count', function: count, into: 'length', retry: { delay: '1s' } },
    { id: 'inline', function: (doc, { key }) => [doc.text, key.length] },
    { id: 'long', function: { use: count, input: { text: 'a' } } },
    { id: 'ask', http: { service: 'nlp', body: { text: '\${doc.text}' } } },
    { id: 'each', forEach: { in: [1], steps: [{ id: 'again', repeat: { text: 'a', times: 2 } }] } },
  ],
}, { kinds: [repeat] });
const reviews: Review[] = [{ text: 'a' }];
const seen: number[] = [];
const summary = await run(pipeline, { input: { documents: reviews }, onResult: ({ position }) => void seen.push(position) });
summary.failed satisfies number;
await run(await loadPipeline('p.yaml', { env: process.env }), { input: ['a.csv'], output: process.stdout });
await testPipeline('p.yaml', { documents: reviews, replies: { a: { ok: true }, b: ({ doc }) => doc.text } });
`;

const wrongUses = [
  "await run(await loadPipeline('p.yaml'), { input: 5 });",
  "await run('p.yaml', { input: 'a.csv' });",
  'export const count: StepFunction<{ text: string }, number> = ({ text }) => text;',
  'await definePipeline({ steps: [{ set: 1 }] });',
  "await definePipeline({ steps: [{ id: 'a', set: 1, onError: 'ignore' }] });",
  "await definePipeline({ steps: [{ id: 'a', chunk: { text: 'a', by: 'page' } }] });",
  "await definePipeline({ steps: [{ id: 'a', loop: { max: 1, steps: [{ id: 'b', http: { servce: 'a' } }] } }] });",
  "defineStep({ name: 'a', schema: z.number(), build: (n) => ({ prepare: () => n, send: async () => 'done' }) });",
  "await testPipeline('p.yaml', {});",
];

test("a strict consumer compiles against the package's types, and each wrong use is an error", () => {
  const compilerOptions = {
    ...{ strict: true, noEmit: true, module: 'nodenext', target: 'es2023' },
    ...{ types: ['node'], typeRoots: [installed('@types')] },
  };
  const project = createProject({
    'tsconfig.json': { compilerOptions },
    'right.mts': right,
    'manual.mts': /```ts\n(.*?)```/s.exec(readFileSync(new URL('../../docs/library.md', import.meta.url), 'utf8'))[1],
    'wrong.mts': [imports, ...wrongUses].join('\n'),
  });
  installMillrace(project);
  const { stdout } = spawnSync(process.execPath, [installed('typescript/bin/tsc'), '--pretty', 'false'], {
    cwd: project.folder,
    encoding: 'utf8',
  });
  const places = new Set(stdout.match(/^\S+\(\d+/gm));
  expect([...places], stdout).toEqual(wrongUses.map((_use, index) => `wrong.mts(${index + 3}`));
});
