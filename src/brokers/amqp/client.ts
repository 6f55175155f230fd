import { unescape as decode } from 'node:querystring';
import { type Channel, type ChannelModel, connect, credentials } from 'amqplib';
import { Secrets } from '../../http/secrets.js';
import { messageOf } from '../../value/fault.js';
import { BrokerError, type BrokerErrorCode } from '../error.js';
import { isTlsRefusal, tlsOptions } from '../tls.js';
import type { AmqpSettings } from './settings.js';

export const ignore = (): void => {};

export async function openConnection({ url, tls }: AmqpSettings): Promise<ChannelModel> {
  const address = new URL(url);
  // The broker's usual 60 s would leave a dead connection unnoticed for two minutes.
  if (!address.searchParams.has('heartbeat')) address.searchParams.set('heartbeat', '10');
  const { username, password } = address;
  // The client reads a URL's escapes as Latin-1.
  const login = (username || password) && { credentials: credentials.plain(decode(username), decode(password)) };
  const connection = await connect(address.href, { ...tlsOptions(tls), ...login, noDelay: true, timeout: 10_000 });
  // `close` follows every error, and brings it along.
  return connection.on('error', ignore);
}

/** Makes a durable queue unless there is one. One that exists is left as it is, whatever its arguments. */
export async function ensureQueue(
  connection: ChannelModel,
  queue: string,
  queueArguments: Record<string, unknown> = {},
): Promise<void> {
  // A refusal closes the channel, so each request has its own.
  const ask = async (request: (channel: Channel) => Promise<unknown>) => {
    const channel = (await connection.createChannel()).on('error', ignore);
    await request(channel);
    await channel.close();
  };
  await ask((channel) => channel.checkQueue(queue)).catch((error) => {
    if (codeOf(error) !== 'missing') throw error;
    const made = ask((channel) => channel.assertQueue(queue, { durable: true, arguments: queueArguments }));
    // Someone else may have just made it, with other arguments.
    return made.catch((refusal) => ask((channel) => channel.checkQueue(queue)).catch(() => Promise.reject(refusal)));
  });
}

function codeOf(error: unknown): BrokerErrorCode {
  if (isTlsRefusal(error)) return 'denied';
  // The client checks what it is given before sending it.
  if (error instanceof TypeError || error instanceof RangeError) return 'refused';
  const message = messageOf(error);
  const reply = Number(/(?:server|failed: \w+;|closed):? (\d{3}) \(/.exec(message)?.[1]);
  if (reply === 403 || reply === 530 || message.includes('Expected ConnectionOpenOk')) return 'denied';
  if (reply === 404) return 'missing';
  if (reply === 406 && /message size \d+ is larger/.test(message)) return 'too-large';
  // A delivery that waited too long for its acknowledgement comes again.
  return reply === 406 && !message.includes('timed out') ? 'refused' : 'unavailable';
}

/** Gives a function that turns the client's errors into ours. */
export function explainer({ url }: AmqpSettings): (error: unknown) => BrokerError {
  const secrets = new Secrets();
  const { password } = new URL(url);
  for (const form of [password, decode(password)]) secrets.add(form);
  return (error) => {
    if (error instanceof BrokerError) return error;
    const words = error instanceof AggregateError ? error.errors.map(messageOf).join('; ') : messageOf(error);
    return new BrokerError(codeOf(error), secrets.scrub(`AMQP: ${words}`));
  };
}
