import type { BlobReply } from '../server/replies.js';
import { type Bytes, type Connection, pathOf } from './connection.js';

export class Blobs {
  constructor(private readonly connection: Connection) {}

  /** Gives what to put into a document. @param body Such as `() => createReadStream(path)`. */
  upload(body: Bytes, { mediaType = 'application/octet-stream', name }: { mediaType?: string; name?: string } = {}) {
    const request = { path: '/v1/blobs', query: { name }, headers: { 'content-type': mediaType }, body };
    return this.connection.call<BlobReply>({ method: 'POST', ...request });
  }

  /** @param range From `start` up to, and not including, `end`. */
  async *download(key: string, range?: { start: number; end: number }): AsyncGenerator<Uint8Array> {
    yield* await this.connection.open({ method: 'GET', path: pathOf`/v1/blobs/${key}`, headers: rangeHeader(range) });
  }

  async size(key: string): Promise<number> {
    const response = await this.connection.open({ method: 'HEAD', path: pathOf`/v1/blobs/${key}` });
    return Number(response.resume().headers['content-length']);
  }
}

export function rangeHeader(range: { start: number; end: number } | undefined) {
  return { range: range && `bytes=${range.start}-${range.end - 1}` };
}
