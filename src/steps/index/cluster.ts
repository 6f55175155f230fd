import type { Call } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import { describeStatus, failureOfConnection, failureOfStatus } from '../../http/failures.js';
import { unpack } from '../../http/replies.js';
import type { Outcome } from '../../services/service.js';
import { excerpt } from '../../value/excerpt.js';
import { defaultLimits } from '../../value/limits.js';
import { causeOfError, type ServerError } from './errors.js';

interface BulkItem {
  status: number;
  error?: ServerError;
}

/** A request failed as a whole, and with it the call that made it. */
class RequestFailure extends Error {
  constructor(
    readonly outcome: Outcome,
    readonly status?: number,
  ) {
    super('the request failed');
  }
}

export function outcomeOfFailure(error: unknown): Outcome {
  if (error instanceof RequestFailure) return error.outcome;
  throw error;
}

/** Elasticsearch or OpenSearch, for the length of one call. Its methods throw RequestFailure. */
export class Cluster {
  constructor(
    readonly endpoint: Endpoint,
    private readonly call: Call,
  ) {}

  /** Gives one item per operation, in order. */
  bulk(lines: string, count: number): Promise<BulkItem[]> {
    const path = '/_bulk?filter_path=items.*.status,items.*.error';
    return this.ask(path, { type: 'application/x-ndjson', text: lines }, (reply: { items?: object[] }) => {
      if (!Array.isArray(reply.items) || reply.items.length !== count) return undefined;
      const items = reply.items.map((item) => Object.values(item ?? {})[0]);
      return items.every((item) => typeof item?.status === 'number') ? items : undefined;
    });
  }

  /** Elasticsearch wants a `_type` before version 7. OpenSearch began again at 1, and wants none. */
  async wantsTypes(): Promise<boolean> {
    try {
      return await this.ask('/', undefined, ({ version }: { version?: { number?: string; distribution?: string } }) => {
        return version?.distribution !== 'opensearch' && Number.parseInt(String(version?.number), 10) < 7;
      });
    } catch (error) {
      // An account that may only write, or a serverless offering, does not tell. Those are recent.
      if (error instanceof RequestFailure && (error.status === 403 || error.status === 404)) return false;
      throw error;
    }
  }

  /** @param read Gives nothing for a reply of the wrong shape. */
  async ask<Reply, Value>(
    path: string,
    body: { type: string; text: string } | undefined,
    read: (reply: Reply) => Value | undefined,
  ): Promise<Value> {
    const { endpoint, call } = this;
    const { secrets } = endpoint;
    const { replyBytes } = defaultLimits;
    const request = {
      method: body ? 'POST' : 'GET',
      path,
      headers: { accept: 'application/json', ...(body && { 'content-type': body.type }) },
      body: body?.text,
    };
    const reply = await endpoint.send(request, call.address, replyBytes, call);
    if ('error' in reply) throw new RequestFailure(failureOfConnection(reply, (text) => secrets.scrub(text)));
    const { status, headers } = reply;
    const text = (headers['content-encoding'] ? await unpack(reply, replyBytes) : reply.body).toString();
    const parsed = parseObject(text);
    const value = parsed && status < 300 ? read(parsed as Reply) : undefined;
    if (value !== undefined) return value;

    const quoted = excerpt(secrets.scrub(text)) || undefined;
    if (status < 300) {
      const message = `the reply to ${path.split('?')[0]} is not that of Elasticsearch or OpenSearch`;
      throw new RequestFailure({ type: 'retry', error: { code: 'reply', message, reply: quoted } });
    }
    const error = { ...describeStatus(status), reply: quoted };
    if (parsed?.error) error.message += `: ${causeOfError(parsed.error, secrets).message}`;
    throw new RequestFailure(failureOfStatus(status, error, headers['retry-after'], headers.date), status);
  }
}

function parseObject(text: string): { error?: ServerError } | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
