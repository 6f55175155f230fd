import { expect, onTestFinished, test } from 'vitest';
import { serve } from '#dist/index.js';
import { createProject } from '../support/project.js';

test("the library's server describes its calls, and every reference in that resolves", async () => {
  const serving = await serve({ port: 0, data: createProject().path('data'), logLevel: 'silent' });
  onTestFinished(serving.close);
  const text = await (await fetch(`${serving.url}/v1/openapi.json`)).text();
  const document = JSON.parse(text);
  const submit = document.paths['/v1/pipelines/{name}/jobs'].post;
  expect(submit.parameters.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['name', 'wait', 'label', 'Idempotency-Key']),
  );
  expect(submit.responses[202].content['application/json'].schema.required).toContain('document');
  expect(document.paths['/v1/jobs'].get.parameters.map(({ name }) => name)).toContain('status');
  const ids = Object.values(document.paths).flatMap((methods) =>
    Object.values(methods).map(({ operationId }) => operationId),
  );
  expect(new Set(ids).size).toBe(ids.length);
  for (const [, reference] of text.matchAll(/"\$ref":"#\/([^"]+)"/g)) {
    expect(
      reference.split('/').reduce((part, key) => part?.[key], document),
      reference,
    ).toBeDefined();
  }
});
