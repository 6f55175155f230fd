import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type Brokers, unconfigured } from '../brokers/brokers.js';
import { BrokerError } from '../brokers/error.js';
import { type BrokerName, type Incoming, jsonOf } from '../brokers/message.js';
import { ownerOf } from '../brokers/ownership.js';
import { headerNames } from '../brokers/protocol.js';
import { pause, retryDelayMs } from '../brokers/subscription.js';
import { failureOf, type Handler } from '../client/handler.js';
import type { Task } from '../client/tasks.js';
import { loadBrokers } from '../server/config.js';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { fromPlain } from '../value/plain.js';
import { stringify } from '../value/stringify.js';
import { UsageError } from '../value/usage-error.js';

const defaults = { concurrency: 8, graceMs: 20_000, group: 'millrace.workers' };
const beatMs = { min: 100, max: 5000 };

export interface BrokerFlags {
  broker?: BrokerName;
  config?: string;
  group?: string;
  concurrency?: number | undefined;
}

interface Shift {
  brokers: Brokers;
  broker: BrokerName;
  handler: Handler<Json>;
  /** Aborted when the requests in hand are left for another worker. */
  signal: AbortSignal;
  say(message: string): void;
}

/** Answers the requests on a topic or queue. Each is acknowledged once its reply is with the broker. */
export async function workOnBroker(
  channel: string,
  handler: Handler<Json>,
  { broker, config, group, concurrency = defaults.concurrency }: BrokerFlags & { broker: BrokerName },
  say: Shift['say'],
) {
  const brokers = await loadBrokers(config, process.env);
  if (!brokers.settings[broker]) throw new UsageError(unconfigured(broker));
  const abandon = new AbortController();
  setMaxListeners(0, abandon.signal);
  const shift = { brokers, broker, handler, signal: abandon.signal, say };
  let lastTrouble = '';
  const onTrouble = ({ message }: BrokerError) => {
    if (message !== lastTrouble) say(message);
    lastTrouble = message;
  };
  const subscription = await brokers.consume(
    {
      broker,
      channels: [channel],
      group: group ?? `${defaults.group}.${channel}`,
      messagesMax: concurrency,
      onTrouble,
    },
    async (requests) => {
      for (const request of requests) await answer(shift, request);
    },
  );
  let stop = (_graceMs?: number) => {};
  const done = new Promise<void>((resolve, reject) => {
    subscription.ready.catch((error: BrokerError) => error.passing || reject(new UsageError(error.message)));
    stop = (graceMs = defaults.graceMs) => {
      setTimeout(() => abandon.abort(), graceMs).unref();
      subscription.close().then(resolve, reject);
    };
  });
  return { done, stop };
}

async function answer(shift: Shift, request: Incoming): Promise<void> {
  const { brokers, broker, signal, say } = shift;
  const { properties, source } = request;
  const channel = properties ? properties.replyTo : request.header(headerNames.replyTo);
  const token = properties ? properties.correlationId : request.header(headerNames.token);
  if (channel && ownerOf(channel) !== ownerOf(request.channel))
    return say(`${source}: it asks for a reply to another tenant`);

  async function reply(value: Json, outcome?: string): Promise<void> {
    if (!channel) return;
    const headers: Record<string, string> = outcome ? { [headerNames.outcome]: outcome } : {};
    if (token && !properties) headers[headerNames.token] = token;
    const own = { correlationId: token, contentType: 'application/json' };
    await brokers.publish(broker, { channel, key: token, value: stringify(value), headers, properties: own });
  }

  /** The work is done, so a broker that is away is waited for. */
  async function conclude(value: Json, outcome?: string): Promise<void> {
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      try {
        return await reply(value, outcome);
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
        if (failures === 0) say(`${source}: cannot reply: ${error.message}`);
        if (error.code === 'too-large' && !outcome) return conclude(error.message, 'fail');
        // A queue for replies is made before the request, so nobody is waiting at one that is gone.
        if (error.code === 'unroutable' || !error.passing) return;
        await pause(retryDelayMs(failures), signal);
      }
    }
  }

  let result: Json;
  try {
    result = await perform(shift, request, (progress) => token && reply(progress, 'progress').catch(() => {}));
  } catch (error) {
    signal.throwIfAborted();
    say(`${source} failed: ${messageOf(error)}`);
    const { message, retry } = failureOf(error);
    return conclude(message, retry ? 'retry' : 'fail');
  }
  return conclude(result);
}

async function perform(
  { handler, signal }: Shift,
  request: Incoming,
  report: (progress: Json) => unknown,
): Promise<Json> {
  const type = request.properties?.contentType ?? request.header(headerNames.contentType);
  const input = type === 'text/plain' ? request.value.toString() : jsonOf(request);
  const key = request.header(headerNames.idempotencyKey) ?? request.identity?.() ?? randomUUID();
  const task: Task<Json> = {
    ...JSON.parse(request.header(headerNames.task) ?? '{}'),
    id: key,
    input,
    idempotencyKey: key,
  };
  let progress: Json = null;
  const heartbeat = (told?: unknown) => {
    progress = fromPlain(told) ?? progress;
  };
  const everyMs = Math.max(beatMs.min, Math.min(beatMs.max, (task.leaseMs ?? Number.POSITIVE_INFINITY) / 3));
  const beats = setInterval(() => (task.leaseMs || progress !== null) && report(progress), everyMs);
  let leave = () => {};
  const left = new Promise((_resolve, reject) => {
    leave = () => reject(signal.reason);
  });
  signal.addEventListener('abort', leave);
  try {
    return fromPlain(await Promise.race([handler(input, { key, task, signal, heartbeat }), left])) ?? null;
  } finally {
    clearInterval(beats);
    signal.removeEventListener('abort', leave);
  }
}
