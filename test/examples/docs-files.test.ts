import { testPipeline } from 'millrace/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { Client } from '#dist/client/index.js';
import { loadPipeline, serve } from '#dist/index.js';
import { selfSigned } from '../../scripts/services/certificate.js';
import { createProject } from '../support/project.js';
import { allBlocks, variablesOf, withHostsAt } from './pages.js';
import { startStandIn } from './stand-in.js';

// Each YAML block of the manual is a config, a pipeline or a part of one.

const blocks = allBlocks('yaml');
const isPipeline = ({ code }) => /^(?:steps:|services:|- )/m.test(code);
const needsOutside = ({ code }) => /\b(?:kafka|amqp|tls):/.test(code);
const takesLong = ({ code }) => /wait: \{ (?:for|until):/.test(code);
const pipelines = blocks.filter(isPipeline);

/** A part gets what the rest of its page takes for granted. */
function completed(code, url) {
  const written = parse(code);
  const { services, steps = [{ id: 'none', set: 1 }], ...rest } = Array.isArray(written) ? { steps: written } : written;
  const named = Array.from(code.matchAll(/\bservice: (\w+)/g), ([, name]) => [name, { url }]);
  return { ...rest, name: 'example', services: services ?? Object.fromEntries(named), steps };
}

test.each(pipelines.filter((block) => !needsOutside(block) && !takesLong(block)))(
  'the pipeline in $title completes a document',
  async ({ code }) => {
    const { url } = await startStandIn();
    const project = createProject({
      'example.json': completed(withHostsAt(code, url), url),
      'millrace.yaml': { fetch: { allow: [new URL(url).host] } },
    });
    const server = await serve({
      ...{ port: 0, logLevel: 'silent', env: variablesOf(code), data: project.path('data') },
      ...{ pipelines: project.path('example.json'), config: project.path('millrace.yaml') },
    });
    onTestFinished(server.close);
    const client = new Client({ url: server.url });
    const { id } = await client.jobs.submit('example', {
      ...{ id: 'r1', lang: 'de', title: 'Rain', text: 'The wheel turns. Slowly.', chunks: [{ text: 'Slowly.' }] },
      ...{ url: `${url}/rain.csv`, file: await client.blobs.upload(Buffer.from('Rain')), fields: {} },
      ...{ confidence: 0.5 },
    });
    for (const [, signal] of code.matchAll(/signal: (\w+)/g)) await client.jobs.signal(id, signal, { approved: true });
    for (const [, queue] of code.matchAll(/queue: (\w+)/g)) {
      const worker = client.work(queue, () => ({ done: true }));
      onTestFinished(() => worker.stop(0).then(() => {}));
    }
    const { status, error } = await vi.waitUntil(() => client.jobs.get(id).then((job) => job.endedAt && job), 60_000);
    expect(status, error?.message).toBe('completed');
  },
);

test.each(pipelines.filter(takesLong))('the waits in $title end', async ({ code }) => {
  expect((await testPipeline(parse(code), { documents: [{}] })).results).toMatchObject([{ status: 'completed' }]);
});

test.each(pipelines.filter(needsOutside))('the pipeline in $title is valid', async ({ code }) => {
  const project = createProject({ 'example.json': completed(code, '') });
  const { cert, key } = selfSigned(project.folder);
  for (const name of ['ca.pem', 'client.pem']) project.write(name, cert);
  const env = { ...variablesOf(code), CLIENT_KEY: key, PROXY_PASSWORD: 'password-of-this-test' };
  expect((await loadPipeline(project.path('example.json'), { env })).plan.steps).not.toEqual([]);
});

test('every config is valid, and a wrong one is told', async () => {
  const configs = blocks.filter((block) => !isPipeline(block));
  const files = Object.fromEntries(configs.map(({ title, code }) => [`${title}/millrace.yaml`, code]));
  const project = createProject({ ...files, 'wrong/millrace.yaml': 'retension: 7d\n' });
  const env = variablesOf(Object.values(files).join());
  const { stdout, stderr } = await project.millrace(['check', ...Object.keys(files), 'wrong/millrace.yaml'], { env });
  expect(stderr).toMatch(/^wrong.millrace\.yaml:1:1: .*"retention"/);
  expect(stdout.match(/: ok/g)).toHaveLength(configs.length);
});
