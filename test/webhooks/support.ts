import { startStub } from '../support/stub.js';
import { until } from '../support/until.js';

export { until };

export const twoSteps = {
  steps: [
    { id: 'first', set: 1, into: 'a' },
    { id: 'second', set: 2, into: 'b' },
  ],
};

export const eventsOfTwoSteps = ['job.running', 'task.completed', 'task.completed', 'job.completed'];

/** `answer` may give a reply in place of 200, or null for none. `taken` has the calls that were answered with 200. */
export async function startReceiver(answer = (_call) => undefined) {
  const taken = [];
  const stub = await startStub(async (call) => {
    const refusal = await answer(call);
    if (refusal !== undefined) return refusal ?? undefined;
    taken.push(call);
    return {};
  });
  /** Each event once, in the order of first arrival. */
  const events = () => [...new Map(taken.map((call) => [call.headers['webhook-id'], call.body])).values()];
  return Object.assign(stub, {
    taken,
    events,
    typesOf: (job) => events().flatMap((event) => (jobOf(event) === job ? event.type : [])),
    received: (count) => until(() => events().length >= count && events()),
  });
}

export const jobOf = ({ data }) => data.job ?? data.id;

export async function subscribe(server, receiver, settings = {}, headers = {}) {
  const made = await server.ok('POST', '/v1/webhooks', { url: receiver.url, events: ['*'], ...settings }, headers);
  const path = `/v1/webhooks/${made.id}`;
  const show = () => server.ok('GET', path, undefined, headers);
  return {
    ...made,
    path,
    show,
    deliveries: async (query = '') => (await server.ok('GET', `${path}/deliveries${query}`)).deliveries,
    drained: () => until(async () => (await show()).pending === 0),
  };
}

export async function submitMany(server, count, document = (n) => ({ n })) {
  const ids = [];
  while (ids.length < count) {
    const wave = Array.from({ length: Math.min(50, count - ids.length) }, (_, n) =>
      server.submit('p', document(ids.length + n), '?wait=60s'),
    );
    ids.push(...(await Promise.all(wave)).map(({ id }) => id));
  }
  return ids;
}
