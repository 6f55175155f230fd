import { annotationOf } from './replies.js';

export const referenceSteps = ['language', 'entities', 'sentiment'];

export function pipelineOf(stub, steps, serviceSettings = {}) {
  return { name: 'bench', services: { stub: { url: stub.url, ...serviceSettings } }, steps };
}

export function postText(step, text) {
  return { id: step, http: { service: 'stub', path: `/${step}`, body: { text } } };
}

/** Posts the document's text and stores the reply under the step's name. */
export function annotate(step) {
  return { ...postText(step, '${doc.text}'), into: step };
}

export function referencePipeline(stub) {
  return pipelineOf(stub, referenceSteps.map(annotate));
}

/** The document as `annotate` steps must leave it. */
export function annotated(document, steps = referenceSteps) {
  const result = { ...document };
  for (const step of steps) result[step] = annotationOf(step, document.text);
  return result;
}
