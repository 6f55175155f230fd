import { runIn } from '../run/helpers.js';
import { createProject } from '../support/project.js';

/** Runs steps against the service `nlp`. Gives each document's last output, or its error. */
export async function callWith(stub, steps, { documents = [{}], service = {}, env = {} } = {}) {
  const named = [steps].flat().map((step, index) => ({
    id: `step${index}`,
    ...step,
    http: { ...(step.http.url === undefined && { service: 'nlp' }), ...step.http },
  }));
  const pipeline = {
    services: { nlp: { url: stub.url, retry: { attempts: 3, delay: '1ms' }, ...service } },
    steps: named,
    output: { value: `\${steps.${named.at(-1).id}}` },
  };
  const results = [];
  const onResult = ({ outputs, error }) => void results.push(error ? { error } : outputs[0].value);
  const summary = await runIn(createProject(), pipeline, { input: { documents }, output: undefined, env, onResult });
  return { ...summary, results };
}

export const keysOf = (calls) => calls.map(({ headers }) => headers['idempotency-key']);

export const failedWith = (code, more = {}) => ({ error: { code, ...more } });
