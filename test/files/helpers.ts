import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { definePipeline, run } from '../../src/index.js';
import { createProject } from '../support/project.js';

export { docxOf, pdfOf, zipOf } from '../../scripts/sample-files.js';

export const sha256 = (bytes) => hash('sha256', bytes);

export const hostOf = (stub) => `127.0.0.1:${stub.port}`;

/** Runs steps on an input. Gives each document's last output, or its error. */
export async function runSteps(steps, input, { project = createProject(), services = undefined, ...options } = {}) {
  const named = [steps]
    .flat()
    .map((step, index) => ({ id: `step${index}`, retry: { attempts: 2, delay: '1ms' }, ...step }));
  const pipeline = await definePipeline(
    { services, steps: named, output: { value: `\${steps.${named.at(-1).id}}` } },
    options,
  );
  const results = [];
  const onResult = ({ outputs, error }) => void results.push(error ? { error } : outputs[0].value);
  await run(pipeline, { input, data: project.path('.millrace'), onResult });
  return { results, project, bytesOf: (blob) => readFileSync(project.path(`.millrace/blobs/${blob.$blob}`)) };
}

export const fetchEach = (urls, settings = {}, options = {}) =>
  runSteps({ fetch: { url: '${doc.url}', ...settings } }, { documents: urls.map((url) => ({ url })) }, options);

/** Runs a step on files. Gives the results by name. */
export async function onFiles(step, files) {
  const project = createProject();
  for (const [name, content] of Object.entries(files)) project.write(`in/${name}`, content);
  const { results } = await runSteps(step, project.path('in'), { project });
  return Object.fromEntries(
    Object.keys(files)
      .sort()
      .map((name, index) => [name, results[index]]),
  );
}
