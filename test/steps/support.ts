import { mkdirSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { definePipeline, run } from '#dist/index.js';
import { createProject } from '../support/project.js';

/** Runs a definition through the built library. Passing the same project again resumes its batch. */
export async function runSteps(definition, documents = [{}], { project = createProject(), kinds, ...options } = {}) {
  const whole = Array.isArray(definition) ? { steps: definition } : definition;
  const pipeline = await definePipeline(whole, { folder: project.folder, kinds });
  const results = [];
  const notices = [];
  const summary = await run(pipeline, {
    input: { documents },
    data: project.path('.millrace'),
    onResult: (result) => void results.push(result),
    onNotice: (notice) => notices.push(notice),
    ...options,
  });
  const errors = results.flatMap(({ error }) => error ?? []);
  return { project, summary, results, errors, notices, outputs: results.flatMap(({ outputs }) => outputs) };
}

/** A step that posts a value to a stub. */
export const post = (id, stub, body, more = {}) => ({ id, http: { url: `${stub.url}/${id}`, body }, ...more });

/** Lets a project's modules import `millrace`. */
export function installMillrace(project) {
  mkdirSync(project.path('node_modules'));
  symlinkSync(fileURLToPath(new URL('../..', import.meta.url)), project.path('node_modules/millrace'));
}

export const patiently = { timeout: 60_000, interval: 10 };
