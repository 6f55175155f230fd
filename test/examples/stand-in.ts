import { reply, startStub } from '../support/stub.js';

const lines = (text) => text.trim().split('\n');

const routes = {
  '/translate': () => ({ translation: 'Very good' }),
  '/sentiment': () => ({ label: 'positive' }),
  '/language': () => ({ language: 'en' }),
  '/v1/entities/de': () => ({ entities: ['wheel'] }),
  '/entities': () => ['wheel'],
  '/embed': ({ body }) => ({ vectors: body.input.map((text) => [text.length]) }),
  '/convert': () => ({ task_id: 'a1' }),
  '/status/a1': () => ({ status: 'success' }),
  '/result/a1': () => ({ markdown: '# Rain' }),
  '/jobs': ({ body }) => fetch(body.notify, { method: 'POST', body: 'Rain' }).then(() => ({})),
  '/rain.csv': () => reply(200, 'day,mm\nMonday,3\n', { 'content-type': 'text/csv' }),
  '/rules.js': () => "function onProcessDocument(e) { e.document.getField('RULED').set('true'); }",
  '/events': () => ({}),
  '/': () => ({ fieldChanges: { LANGUAGE: { action: 'add', values: [{ data: 'de' }] } } }),
  '/_bulk': ({ text }) => ({
    errors: false,
    items: lines(text).flatMap((line) => (line.startsWith('{"index":') ? { index: { status: 201 } } : [])),
  }),
  '/_mget': ({ body }) => ({ docs: body.docs.map(() => ({ found: false })) }),
};

/** One service in place of all those that the pages name. It knows their paths and no others. */
export const startStandIn = () => startStub((call) => routes[call.path]?.(call) ?? reply(404, `no ${call.url} here`));
