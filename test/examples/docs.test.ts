import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { testPipeline } from 'millrace/testing';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { installMillrace } from '../steps/support.js';
import { createProject } from '../support/project.js';

function blocksOf(page, language) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return Array.from(text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms')), ([, code]) => code);
}

const needsServer = (yaml) => /\b(?:worker|signal|amqp):/.test(yaml);
const pipelines = blocksOf('pipeline.md', 'yaml');

test.each(pipelines.filter(needsServer))('pipeline %# of the reference that needs a server is valid', async (yaml) => {
  expect(await createProject({ 'p.yaml': yaml }).millrace(['check', 'p.yaml'])).toMatchObject({ code: 0 });
});

test.each(pipelines.filter((yaml) => !needsServer(yaml)))(
  'pipeline %# of the reference completes a document',
  async (yaml) => {
    const pipeline = parse(yaml);
    const replies = pipeline.services && { language: { language: 'en' } };
    const { results } = await testPipeline(pipeline, {
      documents: [{ id: 1, text: 'The wheel turns. Slowly.' }],
      replies,
    });
    expect(results).toMatchObject([{ status: 'completed' }]);
  },
);

test.each(blocksOf('library.md', 'js'))('program %# of the library page prints what its comments say', async (code) => {
  const project = createProject({ 'program.mjs': code });
  installMillrace(project);
  const { stdout } = await promisify(execFile)(process.execPath, ['program.mjs'], { cwd: project.folder, env: {} });
  expect(stdout.trim().split('\n')).toEqual(Array.from(code.matchAll(/console\.log.* \/\/ (.*)/g), ([, said]) => said));
});
