import { STATUS_CODES } from 'node:http';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Log } from '../hub/log.js';
import { Problem } from '../hub/problem.js';
import { DefinitionError } from '../pipeline/mistakes.js';
import { isStoreTrouble } from '../store/store-error.js';
import { Fault, messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { formatBytes } from '../value/limits.js';
import { parse } from '../value/parse.js';
import { stringify } from '../value/stringify.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Fastify with exact JSON both ways, and errors as problem+json. */
export function createApp(log: Log, bodyBytesMax: number): FastifyInstance {
  const refuse = (error: unknown, _request: FastifyRequest, reply: FastifyReply) => {
    const { status, code, message: detail, details } = asProblem(error, log);
    if (status === 429 || status === 503) reply.header('retry-after', '1');
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    const problem = { type: 'about:blank', title: STATUS_CODES[status], status, code, detail, ...details };
    return reply.status(status).type('application/problem+json').send(stringify(problem));
  };
  const app = fastify({
    frameworkErrors: refuse,
    routerOptions: { maxParamLength: 2000 },
    forceCloseConnections: 'idle',
  });
  app.decorateRequest('caller');
  app.decorateRequest('bodyBytes', 0);
  app.setReplySerializer((payload) => stringify(payload as Json));
  app.removeAllContentTypeParsers();
  // Whatever type it claims: `curl -d` calls everything a form.
  app.addContentTypeParser('*', async (request: FastifyRequest) => {
    if (request.routeOptions.config.streams) return undefined;
    const text = await readText(request, bodyBytesMax);
    request.bodyBytes = text.length;
    try {
      return text === '' ? undefined : parse(text);
    } catch (error) {
      throw error instanceof Fault
        ? error
        : new Problem(400, 'json', `the body is not valid JSON (${messageOf(error)})`);
    }
  });
  app.setNotFoundHandler(({ method, url }) => {
    throw new Problem(404, 'unknown', `there is no ${method} ${url.split('?', 1)[0]}`);
  });
  app.setErrorHandler(refuse);
  return app;
}

/** Any error as a refusal. One that is no caller's doing is logged, and its text is not shown. */
export function asProblem(error: unknown, log: Log): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Fault)
    return new Problem(/^limit\..*Size$/.test(error.code) ? 413 : 400, error.code, error.message);
  if (error instanceof DefinitionError)
    return new Problem(400, 'definition', error.message, { mistakes: error.mistakes });
  const { statusCode = 500 } = Object(error) as { statusCode?: number };
  if (statusCode < 500) return new Problem(statusCode, 'request', messageOf(error));
  log.error({ err: error }, 'a request failed');
  if (isStoreTrouble(error))
    return new Problem(503, 'unavailable', 'the store cannot be written; its disk may be full');
  return new Problem(500, 'internal', "something went wrong; see the server's log");
}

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
