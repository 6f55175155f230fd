import { expect, test } from 'vitest';
import { Endpoint } from '../../src/http/endpoint.js';
import { Secrets } from '../../src/http/secrets.js';
import { bulkWork } from '../../src/steps/index/bulk.js';
import { reply, startStub } from '../support/stub.js';

test.each([
  [{ version: { number: '2.4.6' } }, 'doc'],
  [{ version: { number: '6.8.23' } }, 'doc'],
  [{ version: { number: '7.0.0' } }, undefined],
  [{ version: { number: '10.1.0' } }, undefined],
  [{ version: { number: '2.19.1', distribution: 'opensearch' } }, undefined],
  [reply(403), undefined],
])('a server that answers %j is sent the type %s, and is asked once', async (about, type) => {
  const stub = await startStub(({ path }) => (path === '/' ? about : { items: [{ index: { status: 201 } }] }));
  const endpoint = new Endpoint({}, { urls: [new URL(stub.url)], declared: true, secrets: new Secrets() });
  const record = { index: 'texts', id: 'a', source: {} };
  const { action } = bulkWork({ label: 'save', endpoint, record: () => record, legacyType: 'doc' });
  const send = () => action.send([record], { address: stub.url, onAbort() {} });
  await send();
  expect(await send()).toEqual({ type: 'items', outcomes: [{ type: 'output', result: 'a' }] });
  expect(stub.calls.map(({ path }) => path)).toEqual(['/', '/_bulk', '/_bulk']);
  expect(JSON.parse(stub.calls[2].text.split('\n')[0]).index).toEqual({ _index: 'texts', _id: 'a', _type: type });
});
