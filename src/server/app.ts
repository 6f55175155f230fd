import { STATUS_CODES } from 'node:http';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Log } from '../hub/log.js';
import { Problem } from '../hub/problem.js';
import { Fault, messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify } from '../value/stringify.js';
import { readText } from './body.js';
import { refusalFor } from './refusal.js';

/** Fastify with exact JSON both ways, and errors as problem+json. */
export function createApp(log: Log, bodyBytesMax: number): FastifyInstance {
  const refuse = (error: unknown, _request: FastifyRequest, reply: FastifyReply) => {
    const { status, code, message: detail, details } = refusalFor(error, reply, log);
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
