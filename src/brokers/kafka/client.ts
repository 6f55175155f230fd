import { isIP } from 'node:net';
import { type BaseOptions, GenericError, ProtocolError, type SASLOptions } from '@platformatic/kafka';
import { Secrets } from '../../http/secrets.js';
import { messageOf } from '../../value/fault.js';
import { BrokerError, type BrokerErrorCode } from '../error.js';
import { isTlsRefusal, tlsOptions } from '../tls.js';
import './codecs.js';
import type { KafkaSettings } from './settings.js';

export function clientOptions({ brokers, tls, sasl, clientId = 'millrace' }: KafkaSettings): BaseOptions {
  const bootstrapBrokers = brokers.map((address) => {
    const { hostname, port } = new URL(`kafka://${address}`);
    return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) };
  });
  return {
    clientId,
    bootstrapBrokers,
    // The client's own retries hold on to stale leaders and coordinators.
    retries: 0,
    timeout: 20_000,
    connectTimeout: 10_000,
    ...(tls && { tls: tlsOptions(tls), tlsServerName: bootstrapBrokers.every(({ host }) => !isIP(host)) }),
    ...(sasl && { sasl: { ...sasl, mechanism: sasl.mechanism.toUpperCase() as SASLOptions['mechanism'] } }),
  };
}

/** The error and all that it wraps, outermost first. */
export function causesOf(error: unknown): unknown[] {
  if (error instanceof AggregateError) return [error, ...error.errors.flatMap(causesOf)];
  return error instanceof Error && error.cause ? [error, ...causesOf(error.cause)] : [error];
}

/** Whether the broker answered with one of these error names. */
export const brokerSaid = (error: unknown, ...names: string[]): boolean =>
  causesOf(error).some((cause) => cause instanceof ProtocolError && names.includes(cause.apiId));

/** The client misreads all of an answer that follows a notice of a new leader. */
export const isLeaderChange = (error: unknown): boolean =>
  brokerSaid(error, 'NOT_LEADER_OR_FOLLOWER', 'FENCED_LEADER_EPOCH');

function codeOf(cause: unknown): BrokerErrorCode {
  if (cause instanceof ProtocolError) {
    if (/AUTH(?:ORIZ|ENTIC)ATION|SASL/.test(cause.apiId)) return 'denied';
    if (/^(?:MESSAGE|RECORD_LIST)_TOO_LARGE/.test(cause.apiId)) return 'too-large';
    if (cause.apiId === 'UNKNOWN_TOPIC_OR_PARTITION') return 'missing';
    const passes = cause.canRetry || cause.needsRejoin || /UNKNOWN_SERVER_ERROR|OFFSET_OUT_OF_RANGE/.test(cause.apiId);
    return passes ? 'unavailable' : 'refused';
  }
  if (isTlsRefusal(cause)) return 'denied';
  if (!(cause instanceof GenericError)) return 'unavailable';
  if (cause.code === 'PLT_KFK_AUTHENTICATION') return 'denied';
  if (cause.message.startsWith('Unknown topic')) return 'missing';
  return cause.code.startsWith('PLT_KFK_UNSUPPORTED') ? 'refused' : 'unavailable';
}

/** Gives a function that turns the client's errors into ours. The innermost cause decides the code. */
export function explainer({ sasl }: KafkaSettings): (error: unknown) => BrokerError {
  const secrets = new Secrets();
  if (sasl) secrets.add(sasl.password);
  return (error) => {
    if (error instanceof BrokerError) return error;
    if (isLeaderChange(error)) return new BrokerError('unavailable', 'Kafka: a partition is changing its leader');
    const causes = causesOf(error).filter((cause) => cause && !(cause instanceof AggregateError));
    const words = new Set(causes.map((cause) => (cause as ProtocolError).serverErrorMessage || messageOf(cause)));
    return new BrokerError(codeOf(causes.at(-1)), secrets.scrub(`Kafka: ${[...words].join(' ') || messageOf(error)}`));
  };
}
