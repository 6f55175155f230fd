import type { Call } from '../../engine/action.js';
import { ask, rejectReply } from '../../http/ask.js';
import type { Endpoint } from '../../http/endpoint.js';
import type { Outcome } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import { causeOfError, type ServerError } from './errors.js';

interface BulkItem {
  status: number;
  error?: ServerError;
}

/** A request failed as a whole, and with it the call that made it. */
class RequestFailure extends Error {
  constructor(readonly outcome: Outcome) {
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
    private readonly bytesMax: number,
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
      const outcome = outcomeOfFailure(error);
      if (outcome.type === 'fail' && /^http\.40[34]$/.test(outcome.error.code)) return false;
      throw error;
    }
  }

  /** @param read Gives nothing for a reply of the wrong shape. */
  async ask<Reply, Value>(
    path: string,
    body: { type: string; text: string } | undefined,
    read: (reply: Reply) => Value | undefined,
  ): Promise<Value> {
    const { endpoint, call, bytesMax } = this;
    const request = {
      method: body ? 'POST' : 'GET',
      path,
      headers: { accept: 'application/json', ...(body && { 'content-type': body.type }) },
      body: body?.text,
    };
    const explain = (bytes: Buffer) => {
      const error = parseObject(bytes)?.error;
      return error ? causeOfError(error, endpoint.secrets).message : undefined;
    };
    const reply = await ask({ endpoint, bytesMax, explain }, request, call.address, call);
    if ('type' in reply) throw new RequestFailure(reply);
    const parsed = parseObject(reply.body);
    const value = parsed && read(parsed as Reply);
    if (value !== undefined) return value;
    const fault = new Fault('reply', `the reply to ${path.split('?')[0]} is not that of Elasticsearch or OpenSearch`);
    throw new RequestFailure(rejectReply(fault, reply, endpoint));
  }
}

function parseObject(bytes: Buffer): { error?: ServerError } | undefined {
  try {
    const value = JSON.parse(bytes.toString());
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
