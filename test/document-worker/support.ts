import { fileURLToPath } from 'node:url';
import { createHost, effectiveDocument } from 'millrace/document-worker';
import { expect } from 'vitest';

export const example = (name) => fileURLToPath(new URL(`../../examples/document-worker/${name}`, import.meta.url));

export const values = (...texts) => texts.map((data) => ({ data }));
export const stored = (data) => [{ data, encoding: 'storage_ref' }];
export const inline = (script, name = undefined) => ({ name, script, engine: 'GRAAL_JS' });
export const texts = (document, name) => document.fields?.[name]?.map(({ data }) => data);

export const family = {
  reference: 'root',
  fields: { A: values('1') },
  subdocuments: [{ reference: 'a', subdocuments: [{ reference: 'a1' }] }, { reference: 'b' }],
};

/** Answers a composite request. Gives the answer, the worker's changes, and the document that they leave. */
export async function hop(worker, request, options = {}) {
  const answer = await createHost(worker, options).answer(request);
  expect(answer).toMatchObject({ status: 'RESULT_SUCCESS' });
  const { response } = answer;
  return { ...answer, changes: response.changeLog.at(-1).changes, document: effectiveDocument(response) };
}

/** Runs scripts, given as text or as declared, around a worker. */
export function runScripts(scripts, { document = {}, worker = {}, customData = undefined, ...options } = {}) {
  const declared = scripts.map((script) => (typeof script === 'string' ? inline(script) : script));
  return hop(worker, { document, customData, scripts: declared }, options);
}
