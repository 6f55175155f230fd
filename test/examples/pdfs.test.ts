import { cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { embed } from '../../examples/services/embeddings.js';
import { pdfOf } from '../files/helpers.js';
import { createIndex } from '../index/opensearch.js';
import { createProject } from '../support/project.js';
import { describeWith } from '../support/servers.js';
import { startStub } from '../support/stub.js';

const example = (name) => fileURLToPath(new URL(`../../examples/pdfs/${name}`, import.meta.url));

describeWith('opensearch', 'a folder of PDFs', (url) => {
  test('becomes chunks, and after changes exactly the right ones are left', async () => {
    const index = await createIndex(url, { mappings: { properties: { vector: { type: 'float' } } } });
    const models = await startStub(({ body }) => embed(body));
    const pipeline = readFileSync(example('pipeline.yaml'), 'utf8').replace('name: manuals', `name: ${index.name}`);
    const project = createProject({ 'pipeline.yaml': pipeline });
    cpSync(example('manuals'), project.path('manuals'), { recursive: true });
    async function run() {
      const args = ['run', 'pipeline.yaml', 'manuals', '--glob', '*.pdf', '--reuse', '--prune', '-o', 'out.jsonl'];
      const { code, stderr } = await project.millrace(args, { env: { EXAMPLES_URL: models.url, OPENSEARCH_URL: url } });
      expect(code, stderr).toBe(0);
      return {
        stderr,
        records: await index.records(),
        asked: models.calls.splice(0).flatMap(({ body }) => body.input),
      };
    }
    const chunksOf = (records, path) => Object.entries(records).filter(([, record]) => record.path === path);

    const first = await run();
    const outputs = project.lines('out.jsonl');
    expect(outputs).toMatchObject([
      { path: 'stones.pdf', pages: 2 },
      { path: 'upkeep/sluice.pdf', pages: 1 },
      { path: 'wheel.pdf', pages: 2 },
    ]);
    for (const { path, chunks } of outputs) expect(chunksOf(first.records, path)).toHaveLength(chunks);
    expect(chunksOf(first.records, 'wheel.pdf').length).toBeGreaterThan(2);
    const late = Object.values(first.records).find(({ text }) => text.includes('knock the ice off'));
    expect(late).toMatchObject({ path: 'wheel.pdf', page: 2, vector: embed({ input: late.text }).data[0].embedding });

    project.write('manuals/wheel.pdf', pdfOf('The wheel is retired.'));
    project.write('manuals/turbine.pdf', pdfOf([], 'A turbine took its place.'));
    rmSync(project.path('manuals/upkeep'), { recursive: true });
    const second = await run();
    expect(second.asked.sort()).toEqual(['A turbine took its place.', 'The wheel is retired.']);
    expect(second.stderr).toContain('Pruned the records of 1 vanished file.');
    expect(second.records).toEqual({
      ...Object.fromEntries(chunksOf(first.records, 'stones.pdf')),
      'wheel.pdf-0': expect.objectContaining({ page: 1, text: 'The wheel is retired.' }),
      'turbine.pdf-0': expect.objectContaining({ page: 2, text: 'A turbine took its place.' }),
    });

    renameSync(project.path('manuals/turbine.pdf'), project.path('manuals/power.pdf'));
    rmSync(project.path('manuals/stones.pdf'));
    const third = await run();
    expect([third.asked, Object.keys(third.records).sort()]).toEqual([[], ['power.pdf-0', 'wheel.pdf-0']]);
  });
});
