import { channelWord } from '../brokers/message.js';
import { ownerOf } from '../brokers/ownership.js';
import type { Client, Handler, WorkOptions } from '../client/index.js';
import { loadExport } from '../pipeline/modules.js';
import { defaultTenant } from '../store/journal.js';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { toPlain, type Value } from '../value/plain.js';
import { UsageError } from '../value/usage-error.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { printable } from './terminal.js';
import type { BrokerFlags } from './worker-broker.js';
import type { StepFlags } from './worker-steps.js';

/** For blobs. The queue itself is tried for as long as it takes. */
const retryForMs = 60_000;
/** A launcher such as npx passes on the Ctrl-C that the terminal has sent already. */
const echoedSignalMs = 300;

type Flags = RemoteFlags & BrokerFlags & StepFlags & WorkOptions;

/** What brings tasks to a handler and takes its results away. */
interface Transport {
  /** Settles when it has stopped, or cannot go on. */
  done: Promise<void>;
  stop(graceMs?: number): unknown;
}

const say = (message: string) => console.error(printable(message));

export async function workerCommand(queue: string, step: string, flags: Flags): Promise<void> {
  // A tenant could name another in what it publishes to a topic of its own.
  if (flags.anyTenant && ownerOf(queue) !== defaultTenant)
    throw new UsageError("--any-tenant is for the default tenant's topics and queues");
  const client = clientOf(flags, retryForMs);
  const handler = await handlerOf(step, flags);
  const { broker } = flags;
  const transport: Transport = broker
    ? await (await import('./worker-broker.js')).workOnBroker(queue, handler, { ...flags, broker }, say)
    : client.work(queue, handler, { ...flags, onNotice: say });
  let firstSignalAt: number | undefined;
  const onSignal = () => {
    if (firstSignalAt === undefined) {
      firstSignalAt = performance.now();
      say('Letting the tasks in hand finish. Ctrl-C again puts them back at once.');
      transport.stop();
    } else if (performance.now() - firstSignalAt > echoedSignalMs) transport.stop(0);
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  say(`Working on ${broker ? channelWord[broker] : 'queue'} ${queue} of ${broker ?? client.url}.`);
  if (!broker && !flags.tenant) void mentionOtherTenants(client);
  await transport.done;
}

/** Their queues of the same name would otherwise stand still with no sign of why. */
async function mentionOtherTenants(client: Client): Promise<void> {
  const me = await client.me().catch(() => undefined);
  if (me && me.tenants.length > 1)
    say(`This is the queue of the tenant ${me.tenant} alone. For each other one, start a worker with --tenant.`);
}

async function handlerOf(step: string, flags: Flags): Promise<Handler<Json>> {
  const clientFor = (tenant = flags.tenant) => clientOf({ ...flags, ...(tenant && { tenant }) }, retryForMs);
  if (/^\w+$/.test(step)) return (await import('./worker-steps.js')).builtInHandler(step, flags, clientFor);
  if (flags.with !== undefined) throw new UsageError('--with is for a built-in step');
  const { value } = await loadExport(step, '.').catch((error) => {
    throw new UsageError(`cannot load ${step}: ${messageOf(error)}`);
  });
  if (typeof value !== 'function') throw new UsageError(`${step} is not a function`);
  return (input, context) => (value as Handler<Value>)(toPlain(input), context);
}
