import type { ServerResponse } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../hub/problem.js';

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

/** Sends the head of a reply at once, for a body that may be long in coming. */
export function openStream(reply: FastifyReply, type: string): ServerResponse {
  const headers = { 'content-type': type, 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
  reply.hijack().raw.writeHead(200, headers).flushHeaders();
  return reply.raw;
}
