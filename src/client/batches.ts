import { setTimeout as sleep } from 'node:timers/promises';
import type { BatchLine, BatchReply } from '../server/replies.js';
import { type Connection, encode, linesOf, pathOf } from './connection.js';
import { type Submission, submissionOf } from './jobs.js';

const blockLength = 65_536;
const reconnectMs = 250;

type Documents = Iterable<object> | AsyncIterable<object>;

export class Batches {
  constructor(private readonly connection: Connection) {}

  /** @param documents A list, or a function that gives them anew for each try. */
  submit(
    pipeline: string,
    documents: readonly object[] | (() => Documents),
    options: Submission = {},
  ): Promise<BatchReply> {
    const { headers, ...rest } = submissionOf(options);
    return this.connection.call({
      ...{ method: 'POST', path: pathOf`/v1/pipelines/${pipeline}/batches`, ...rest },
      headers: { ...headers, 'content-type': 'application/x-ndjson' },
      body: () => blocksOf(typeof documents === 'function' ? documents() : documents),
    });
  }

  get(id: number): Promise<BatchReply> {
    return this.connection.get(pathOf`/v1/batches/${id}`);
  }

  list(query: { pipeline?: string; limit?: number; after?: string } = {}) {
    return this.connection.get<{ batches: BatchReply[]; next: string | null }>('/v1/batches', query);
  }

  /** The results in input order, as they finish. A broken connection is taken up where it broke. */
  async *output(
    id: number,
    options: { from?: number; follow?: boolean; signal?: AbortSignal } = {},
  ): AsyncGenerator<BatchLine> {
    const { follow, signal } = options;
    for (let { from = 0 } = options; ; ) {
      const request = { path: pathOf`/v1/batches/${id}/output`, query: { from, follow }, signal };
      const response = await this.connection.open({ method: 'GET', ...request });
      try {
        for await (const text of linesOf(response)) {
          const line = this.connection.read(text) as BatchLine;
          from = line.position + 1;
          yield line;
        }
        return;
      } catch (error) {
        if (error !== response.errored) throw error;
        await sleep(reconnectMs, undefined, { signal });
      }
    }
  }
}

async function* blocksOf(documents: Documents): AsyncGenerator<string> {
  let block = '';
  for await (const document of documents) {
    block += `${encode(document)}\n`;
    if (block.length < blockLength) continue;
    yield block;
    block = '';
  }
  yield block;
}
