import { describeStatus, failureOfStatus } from '../../src/http/failures.js';

export const ok = { type: 'output', result: {} };
export const status = (code, retryAfter = undefined) => failureOfStatus(code, describeStatus(code), retryAfter);
const broken = (kind, code) => ({ type: 'trouble', kind, error: { code, message: code } });

/** The ways in which a call goes wrong, each a model of a service that does nothing else. */
export const faults = {
  unreachable: (call) => call.reply(broken('unreachable', 'unreachable')),
  reset: (call) => call.reply(broken('dropped', 'connection')),
  hang: () => {},
  ...Object.fromEntries([401, 429, 500, 502, 503].map((code) => [code, (call) => call.reply(status(code))])),
};

export const constant = (ms) => () => ms;

/** Log-normal with this mean. At a spread of 1, one call in a hundred takes ten times the median. */
export const noisy =
  (ms, spread = 1) =>
  ({ random }) => {
    const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    return ms * Math.exp(spread * normal - spread ** 2 / 2);
  };

export const unlimited = (duration) => (call) => call.after(duration(call), () => call.reply(ok));

export const when = (applies, model, otherwise) => (call) => (applies(call) ? model : otherwise)(call);

const valueAt = (value, ms) => (typeof value === 'function' ? value(ms) : value);

/** Serves so many at once, which may depend on the time, and refuses the rest. */
export function walled(capacity, duration, refusal = status(429)) {
  let busy = 0;
  return (call) => {
    if (busy >= valueAt(capacity, call.at)) return call.reply(refusal);
    busy++;
    call.after(duration(call), () => {
      busy--;
      call.reply(ok);
    });
  };
}

/** Serves so many at once and queues the rest, even those whose caller has left. Notes the queue that each call met. */
export function queueing(capacity, duration) {
  const queue = [];
  let busy = 0;
  const serve = (at) => {
    while (queue.length > 0 && busy < valueAt(capacity, at)) {
      const call = queue.shift();
      busy++;
      call.after(duration(call), () => {
        busy--;
        call.reply(ok);
        serve(call.time());
      });
    }
  };
  return (call) => {
    call.queue = queue.length;
    queue.push(call);
    serve(call.at);
  };
}

export function tokenBucket(perSecond, duration) {
  let [tokens, filledAt] = [perSecond, 0];
  return (call) => {
    tokens = Math.min(perSecond, tokens + ((call.at - filledAt) * perSecond) / 1000);
    filledAt = call.at;
    if (tokens < 1) return faults[429](call);
    tokens--;
    unlimited(duration)(call);
  };
}

/** A deadly call cuts every call in flight, and the service is away while it restarts. */
export function crashing(deadly, duration, restartMs) {
  const serving = new Set();
  let backAt = 0;
  return (call) => {
    if (call.at < backAt) return faults.unreachable(call);
    serving.add(call);
    if (!deadly(call)) return call.after(duration(call), () => serving.delete(call) && call.reply(ok));
    backAt = call.at + restartMs;
    serving.forEach(faults.reset);
    serving.clear();
  };
}

/** Fails every call for a time, from when the document with this number first arrives. */
export function outage(fault, fromId, forMs, healthy) {
  let since = Infinity;
  return (call) => {
    if (call.id >= fromId) since = Math.min(since, call.at);
    (call.at >= since && call.at < since + forMs ? fault : healthy)(call);
  };
}
