import { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { blobsToFill } from '../../store/blob-owners.js';
import { type Blobs, type ByteRange, putStream } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import { pastLimit, withBody } from '../body.js';
import * as replies from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

export const bytesType = 'application/octet-stream';
/** What a browser shows without running anything of it. All else is a download. */
const passive =
  /^(?:image\/(?:png|jpeg|gif|webp|avif|bmp)|text\/plain|application\/pdf|(?:audio|video)\/(?:mp4|mpeg|ogg|wav|webm))$/;
const name = z.string().min(1).max(500).optional();

export function blobRoutes(server: Server): void {
  const { database } = server.hub;
  const bytesMax = server.config.limits.blobSize;
  route(server, {
    method: 'POST',
    url: '/v1/blobs',
    summary: 'Upload a file; put the reply into a document',
    role: ['submit', 'work'],
    query: z.strictObject({ name }),
    streams: ['*/*'],
    replies: { 201: replies.blob },
    async handle({ query, caller, request, reply }) {
      const { 'content-type': type = bytesType, 'content-length': length } = request.headers;
      if (/^multipart\/form-data/i.test(type))
        throw new Problem(415, 'invalid', 'send the file itself as the body, not a form');
      if (Number(length) > bytesMax) throw pastLimit('blobSize', bytesMax);
      async function* limited(chunks: AsyncIterable<Buffer>) {
        let bytes = 0;
        for await (const chunk of chunks) {
          bytes += chunk.length;
          if (bytes > bytesMax) throw pastLimit('blobSize', bytesMax);
          yield chunk;
        }
      }
      const blobs = await blobsToFill(database, caller.tenant);
      const { key, size } = await withBody(request, (chunks) => putStream(blobs, limited(chunks)));
      reply.status(201);
      // That is what `curl --data-binary` calls any file.
      return {
        $blob: key,
        size,
        mediaType: type === 'application/x-www-form-urlencoded' ? bytesType : type,
        name: query.name,
      };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/blobs/:key',
    summary: "Download one of the tenant's blobs, or a Range of it",
    role: ['read', 'work'],
    params: z.object({ key: z.string() }),
    query: z.strictObject({
      name,
      mediaType: z.string().optional().describe('Honoured for types that hold no script'),
    }),
    headers: ['Range'],
    replies: { 200: bytesType, 206: bytesType },
    handle: async ({ params, query, caller, request, reply }) =>
      sendBlob(await database.blobsOf(caller.tenant), { $blob: params.key, ...query }, request, reply),
  });
}

/** Gives the reply's body: the blob, or the Range of it that was asked for. */
export async function sendBlob(
  blobs: Blobs,
  { $blob: key, name, mediaType = '' }: { $blob: string; name?: string | undefined; mediaType?: string | undefined },
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<Readable> {
  const blob = await blobs.open(key).catch((error) => {
    throw error instanceof Fault ? new Problem(404, 'unknown', 'there is no such blob') : error;
  });
  const { range: asked, 'if-range': validator = `"${key}"` } = request.headers;
  const range = validator === `"${key}"` ? rangeOf(asked, blob.size) : undefined;
  if (range && range.start >= range.end) {
    reply.header('content-range', `bytes */${blob.size}`);
    throw new Problem(416, 'range', `the blob has ${blob.size} bytes`);
  }
  const shown = passive.test(mediaType);
  const encoded =
    name && encodeURIComponent(name.toWellFormed()).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  reply.headers({
    'content-type': shown ? mediaType : bytesType,
    'content-disposition': `${shown ? 'inline' : 'attachment'}${encoded ? `; filename*=UTF-8''${encoded}` : ''}`,
    'content-length': range ? range.end - range.start : blob.size,
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    'cache-control': 'private, no-cache',
    'accept-ranges': 'bytes',
    etag: `"${key}"`,
  });
  if (range) reply.status(206).header('content-range', `bytes ${range.start}-${range.end - 1}/${blob.size}`);
  return Readable.from(request.method === 'HEAD' ? [] : blob.read(range), { objectMode: false });
}

/** A server may ignore a Range, as this one does where it names several. */
function rangeOf(header: string | undefined, size: number): ByteRange | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (!first) return last ? { start: Math.max(0, size - Number(last)), end: size } : undefined;
  if (last && Number(last) < Number(first)) return undefined;
  return { start: Number(first), end: last ? Math.min(size, Number(last) + 1) : size };
}
