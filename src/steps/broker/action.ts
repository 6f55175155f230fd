import { type Brokers, outcomeOf } from '../../brokers/brokers.js';
import { type BrokerName, channelWord, type Outgoing } from '../../brokers/message.js';
import type { ReplyRoute } from '../../brokers/protocol.js';
import { type ActionNode, type Awaiting, defaultRetry, type RetryPolicy, type Step } from '../../core/plan.js';
import type { Action, Call, Work } from '../../engine/action.js';
import type { Service } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import type { Scope } from '../../value/scope.js';

const publishTimeoutMs = 5 * 60_000;

export interface Publishing {
  /** None where a pipeline is only checked. */
  brokers: Brokers | undefined;
  broker: BrokerName;
  /** Where all its messages go, if that is one place. Without it, a place that is missing is the document's fault. */
  channel?: string | undefined;
  outageMs?: number | undefined;
  /** Derives the message, with no side effect. A Fault fails the document. */
  prepare(scope: Scope): Outgoing;
  /** Adds what is known only at the call. There is a token if one of `replies` holds it. */
  stamp?: ((message: Outgoing, call: Call, token: string | undefined) => Outgoing) | undefined;
  /** Awaited before each message, such as a listener's `ready`. It may reject with a BrokerError. */
  before?: (() => Promise<unknown>) | undefined;
  /** The server listens on these while the step's pipeline may need them, and hands replies to `awaits.read`. */
  replies?: ReplyRoute[] | undefined;
}

export interface BrokerAction extends Action<Outgoing> {
  service: Service;
  replies: ReplyRoute[];
  /** For its step's `awaits`, so that no reply counts as late while none can be read. */
  listeningSince(): number;
}

/** An action that publishes one message. It is a write, so it is never cached or reused. */
export function brokerAction(publishing: Publishing): BrokerAction {
  const { brokers, broker, channel, outageMs, prepare, stamp, before, replies = [] } = publishing;
  const name = channel === undefined ? broker : `${broker} ${channelWord[broker]} ${channel}`;
  const signs = replies.some(({ holds }) => holds === 'token');
  return {
    service: brokers?.serviceOf(name, outageMs) ?? { name, concurrency: 1, rates: [], care: 'none', outageMs: 0 },
    replies,
    listeningSince: () =>
      brokers?.readingSince(
        broker,
        replies.map((route) => route.channel),
      ) ?? 0,
    prepare,
    describe: ({ channel: to, key = null, headers = {}, value }) => ({
      [channelWord[broker]]: to,
      ...{ key, headers, value: String(value) },
    }),
    async send(message, call) {
      if (!brokers) throw new Fault('broker', 'the pipeline was loaded without the option "brokers"');
      const { desk } = brokers;
      try {
        await before?.();
        for (const route of replies) await desk?.expect(route);
        const token = signs ? desk?.tokenOf(call.scope.seed) : undefined;
        await brokers.publish(broker, stamp?.(message, call, token) ?? message);
        return { type: 'output', result: null };
      } catch (error) {
        const outcome = outcomeOf(error);
        const own = channel === undefined && outcome.type === 'trouble' && outcome.error.code !== 'broker.unavailable';
        return own ? { type: 'retry', error: outcome.error } : outcome;
      }
    },
  };
}

/** The whole node, for a dialect that builds its own plan. With `awaits`, its result comes through the inbox. */
export function brokerNode(
  step: Step & { retry?: RetryPolicy | undefined; awaits?: Awaiting | undefined },
  publishing: Publishing,
): ActionNode<Work> {
  const action = brokerAction(publishing);
  const times = { timeoutMs: publishTimeoutMs, pendingTimeoutMs: publishTimeoutMs };
  const work = { label: step.id, action, service: action.service, ...times, cacheMs: 0, reusable: false };
  const awaits = step.awaits && { ...step.awaits, listeningSince: action.listeningSince };
  return { ...step, awaits, kind: 'action', retry: step.retry ?? defaultRetry, work };
}
