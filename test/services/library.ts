import { definePipeline, run } from '../../dist/index.js';
import { createProject, numbered } from '../support/project.js';

/** A step that posts the document's id to a service. */
export const ask = (service = 'nlp', more = {}) => ({
  id: service,
  http: { service, path: '/', body: { id: '${doc.id}' } },
  into: 'reply',
  ...more,
});

/** Gives a function that runs a definition on documents, or on so many numbered ones, always in one data folder. */
export function createRunner() {
  const data = createProject().path('data');
  return async (definition, input, { env = {}, onProgress = (_progress) => {}, ...options } = {}) => {
    const documents = typeof input === 'number' ? numbered(input) : input;
    const seen = { results: [], notices: [], reasons: new Set() };
    const summary = await run(await definePipeline({ name: 'test', ...definition }, { env }), {
      ...{ data, input: { documents }, ...options },
      onResult: (result) => void seen.results.push(result),
      onNotice: (message) => seen.notices.push(message),
      onProgress(progress) {
        for (const { reason } of progress.waits) seen.reasons.add(reason);
        onProgress(progress);
      },
    });
    return { ...summary, ...seen, replies: seen.results.map(({ outputs }) => outputs[0]?.reply) };
  };
}

export const runOnce = (definition, input, options = {}) => createRunner()(definition, input, options);

/** Runs `ask` against one service with these settings. */
export const runService = (nlp, input, options = {}) => runOnce({ services: { nlp }, steps: [ask()] }, input, options);

export const echo = ({ body }) => body;
