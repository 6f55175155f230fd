// What the maker of the fixtures and their tests agree on. Old fixtures depend on it, so it may only be added to.
import { createHash } from 'node:crypto';
import { fileURLToPath } from 'node:url';

export const fixturesFolder = fileURLToPath(new URL('fixtures', import.meta.url));

/** Of what the migrations do, whatever their comments and layout. */
export const digestOf = (migrations) =>
  createHash('sha256')
    .update(migrations.join('').replace(/--.*|\s/g, ''))
    .digest('hex');

/** A port cannot be kept in a fixture. So services have names that lead nowhere, and a proxy answers for them. */
export const through = (proxy) => ({ http_proxy: proxy, no_proxy: '' });

export const configOf = (receiver) => ({
  url: 'http://millrace.invalid',
  webhooks: [
    { name: 'audit', url: `${receiver}/audit`, events: ['job.*'], pipelines: ['states'] },
    { name: 'brief', url: `${receiver}/brief`, events: ['job.dropped'], retryFor: '1s' },
  ],
});

const services = Object.fromEntries(
  ['desk', 'items', 'shelf'].map((name) => [name, { url: `http://${name}.invalid` }]),
);
const ask = (service, what, more = {}) => ({ service, path: '/work', body: { what, ...more } });
const at = (state, step) => ({ id: state, when: `\${doc.state === '${state}'}`, into: 'got', ...step });

/** A job stands where its document's `state` says. */
export const states = {
  services,
  steps: [
    { id: 'first', http: ask('desk', '${doc.state} first'), into: 'first' },
    at('queued', { http: ask('shelf', 'queued') }),
    at('running', { http: ask('desk', 'running', { hold: true }) }),
    at('failed', { http: ask('desk', 'failed', { refuse: true }) }),
    at('timer', { wait: { for: '1h' }, into: undefined }),
    at('far', { wait: { until: '2999-01-01T00:00:00Z' }, into: undefined }),
    ...['signal', 'paused', 'cancelled'].map((state) => at(state, { wait: { signal: 'go' } })),
    ...['worker', 'claimed'].map((state) =>
      at(state, { worker: { queue: state, input: '${doc.first}', lease: '1h' } }),
    ),
    at('callback', { http: { ...ask('desk', 'callback', { to: '${callback}' }), callback: { timeout: '300000d' } } }),
    at('fan', {
      forEach: {
        in: [0, 1, 2, 3],
        concurrency: 2,
        steps: [{ id: 'item', http: ask('items', 'item ${item}', { hold: '${item > 0}' }) }],
      },
    }),
    at('file', { catalog: { id: 'rain', title: 'Rainfall by month', file: '${doc.file}' } }),
    { id: 'dropped', when: "${doc.state === 'dropped'}", stop: 'dropped' },
    { id: 'last', http: ask('desk', 'last'), cache: true, into: 'last' },
  ],
};

export const approval = { steps: [{ id: 'go', when: '${doc.wait}', wait: { signal: 'go' }, into: 'got' }] };

export const fileText = 'month,mm\nJanuary,58\nFebruary,41\n';

/** Long enough to be kept as a part. */
export const longText = 'The wheel turns. '.repeat(300);
export const exactValues = String.raw`{"long":9007199254740993,"nul":"a\u0000b","lone":"\ud800","__proto__":1.50}`;

/** The run is stopped when the second step of its last two documents is in flight. */
export const runFiles = {
  'pipeline.yaml': JSON.stringify({
    name: 'half',
    services,
    steps: [
      { id: 'one', http: ask('desk', 'one ${doc.n}'), into: 'one' },
      { id: 'two', http: ask('desk', 'two ${doc.n}', { hold: '${doc.n > 2}' }), into: 'two' },
    ],
  }),
};
export const runArguments = ['run', 'pipeline.yaml', '-'];
export const runInput = [1, 2, 3, 4].map((n) => `{"n":${n}}\n`).join('');
