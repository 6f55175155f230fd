import type { FastifyRequest } from 'fastify';
import { Problem } from '../hub/problem.js';
import { formatBytes } from '../value/limits.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function pastLimit(limit: string, bytesMax: number): Problem {
  return new Problem(413, `limit.${limit}`, `the body is past the limit of ${formatBytes(bytesMax)} (limits.${limit})`);
}

export async function readBytes(
  { raw, headers }: FastifyRequest,
  bytesMax: number,
  limit = 'bodySize',
): Promise<Buffer> {
  const tooLarge = () => pastLimit(limit, bytesMax);
  if (Number(headers['content-length']) > bytesMax) throw tooLarge();
  return new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    raw.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length <= bytesMax) chunks.push(chunk);
      else if (chunks.splice(0).length > 0 || length === chunk.length) reject(tooLarge());
    });
    raw.on('end', () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    raw.on('error', () => reject(new Problem(400, 'request', 'the body was cut short')));
  });
}

export async function readText(request: FastifyRequest, bytesMax: number, limit?: string): Promise<string> {
  const bytes = await readBytes(request, bytesMax, limit);
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Problem(400, 'encoding', 'the body is not UTF-8 text');
  }
}

/** Hands a request's bytes to `read`. If that gives up early the rest is dropped, so that the refusal still arrives. */
export async function withBody<Result>(
  { raw }: FastifyRequest,
  read: (chunks: AsyncGenerator<Buffer>) => Promise<Result>,
): Promise<Result> {
  async function* body(): AsyncGenerator<Buffer> {
    try {
      yield* raw.iterator({ destroyOnReturn: false });
    } catch {
      throw new Problem(400, 'request', 'the body was cut short');
    }
  }
  const chunks = body();
  try {
    return await read(chunks);
  } finally {
    void chunks.return(undefined).then(() => raw.resume());
  }
}
