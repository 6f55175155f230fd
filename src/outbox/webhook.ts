import { Connections } from '../http/connections.js';
import { encodeHeader, objectionToHeader } from '../http/encode.js';
import { basicAuthorization } from '../http/endpoint.js';
import { type Abortable, exchange, type Headers, type WireReply } from '../http/exchange.js';
import { describeStatus, failureOfConnection, failureOfStatus } from '../http/failures.js';
import type { AddressGuard } from '../http/guard.js';
import { Secrets } from '../http/secrets.js';
import { excerpt } from '../value/excerpt.js';
import { Fault, messageOf } from '../value/fault.js';
import { keyOfSecret, signatureHeaders } from './signature.js';
import type { Destination, Message, Receipt } from './subscription.js';

const replyBytesMax = 64 * 1024;

export interface WebhookSettings {
  url: string;
  secret: string;
  headers?: Headers | undefined;
  guard?: AddressGuard | undefined;
}

/** Posts signed JSON to a URL. Any 2xx is success, and no redirect is followed. */
export class Webhook implements Destination {
  readonly label: string;
  readonly #target: { origin: string; method: string; path: string };
  readonly #headers: Headers = { 'content-type': 'application/json', 'user-agent': 'millrace' };
  readonly #key: Buffer;
  readonly #secrets = new Secrets();
  readonly #connections: Connections;

  constructor({ url: text, secret, headers = {}, guard }: WebhookSettings) {
    const url = new URL(text);
    this.#target = { origin: url.origin, method: 'POST', path: url.pathname + url.search };
    this.label = url.origin + this.#target.path;
    this.#key = keyOfSecret(secret) as Buffer;
    this.#connections = new Connections({ guard });
    const authorization = basicAuthorization(url, this.#secrets);
    if (authorization) this.#headers.authorization = authorization;
    for (const [name, value] of Object.entries(headers)) {
      this.#headers[name.toLowerCase()] = encodeHeader(name, value);
      if (!/^(?:accept|content-type)$/i.test(name)) this.#secrets.add(value);
    }
  }

  async send({ messageId, body }: Message, call: Abortable): Promise<Receipt> {
    const headers = { ...this.#headers, ...signatureHeaders(this.#key, messageId, body) };
    try {
      const reply = await exchange(this.#connections, { ...this.#target, headers, body }, replyBytesMax, call);
      if ('status' in reply) return this.#receiptOf(reply);
      const { kind, error } = failureOfConnection(reply, (text) => this.#secrets.scrub(text));
      return { failure: { kind: kind === 'unreachable' ? kind : 'busy', message: error.message } };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      if (error.code === 'address') return { failure: { kind: 'unreachable', message: refusalOf(this.#target) } };
      // Only a successful reply can be too large, and nobody wants its body.
      return {};
    }
  }

  #receiptOf({ status, headers, body }: WireReply): Receipt {
    if (status < 300) return { status };
    const error = describeStatus(status);
    const outcome = failureOfStatus(status, error, headers['retry-after'], headers.date);
    const said = excerpt(this.#secrets.scrub(body.toString().trim()), 200);
    const message = said ? `${error.message}: ${said}` : error.message;
    const busy = outcome.type === 'trouble' && (outcome.kind === 'refused' || status === 504);
    return {
      status,
      failure: busy ? { kind: 'busy', message, afterMs: outcome.afterMs } : { kind: 'rejected', message },
    };
  }
}

export function refusalOf({ origin }: { origin: string }): string {
  return `${origin} is a private, loopback or reserved address; to allow it, list it in the server's webhooks.allow`;
}

export function isWebUrl(text: string): boolean {
  return /^https?:$/.test(URL.parse(text)?.protocol ?? '');
}

/** Why a webhook cannot carry this header, if it cannot. */
export function objectionToWebhookHeader(name: string, value: string): string | undefined {
  if (/^(?:webhook-|connection$)/i.test(name)) return `the header "${name}" is set by Millrace; remove it`;
  try {
    encodeHeader(name, value);
  } catch (error) {
    return messageOf(error);
  }
  return objectionToHeader(name);
}
