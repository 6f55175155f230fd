import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../../../hub/problem.js';
import type { Caller } from '../../../server/access.js';
import type { Role } from '../../../server/auth.js';
import { refusalFor } from '../../../server/refusal.js';
import type { Server } from '../../../server/server.js';
import type { Json } from '../../../value/json.js';
import { Invalid } from '../definition/validate.js';

export interface Call {
  params: Record<string, string>;
  body: Json | undefined;
  caller: Caller;
  request: FastifyRequest;
  reply: FastifyReply;
  /** Of the query. An empty value counts as none. */
  text(name: string): string | undefined;
  list(name: string): string[];
  flag(name: string, otherwise?: boolean): boolean;
  /** Of the query or the path. */
  number(name: string, max?: number): number | undefined;
}

/** A handler's text is sent as plain text, nothing as an empty 200, and all else as JSON. */
export type Add = (
  route: string,
  role: Role | Role[] | 'anyone',
  handle: (call: Call) => unknown,
  streams?: boolean,
) => void;

/** Makes a scope answer as Conductor does, and gives the function that adds its routes. */
export function conductorApp(scope: FastifyInstance, { access, log }: Server): Add {
  scope.setNotFoundHandler(({ method, url }) => {
    const [path = ''] = url.split('?', 1);
    const known = ['GET', 'POST', 'PUT', 'DELETE'].some((other) => scope.findRoute({ method: other, url: path }));
    throw new Problem(known ? 405 : 404, 'unknown', `there is no ${method} ${path}`);
  });
  scope.setErrorHandler((error, _request, reply) => {
    const { status, message } = refusalFor(error, reply, log);
    const invalid = error instanceof Invalid;
    return reply.status(status).send({
      ...{ status, message: invalid ? `Validation failed: ${message}` : message, instance: 'millrace' },
      retryable: status === 429 || status === 503,
      validationErrors: invalid ? error.violations : undefined,
      // The SDKs ask for a new token when they read this.
      error: status === 401 ? 'INVALID_TOKEN' : undefined,
    });
  });
  return (route, role, handle, streams = false) => {
    const [method, url] = route.split(' ') as ['GET', string];
    scope.route({
      ...{ method, url, config: { streams } },
      async onRequest(request) {
        const token = request.headers['x-authorization'] as string | undefined;
        if (role !== 'anyone') request.caller = await access.admit(request, role, token);
      },
      async handler(request, reply) {
        const answer = await handle(callOf(request, reply));
        if (typeof answer === 'string') return reply.type('text/plain').send(Buffer.from(answer));
        return answer === undefined ? reply.send() : answer;
      },
    });
  };
}

function callOf(request: FastifyRequest, reply: FastifyReply): Call {
  const params = request.params as Call['params'];
  const list = (name: string) => [(request.query as Record<string, string | string[]>)[name] ?? []].flat();
  const text = (name: string) => list(name)[0] || undefined;
  return {
    ...{ params, body: request.body as Json | undefined, caller: request.caller, request, reply, text },
    list: (name) =>
      list(name)
        .flatMap((each) => each.split(',').map((part) => part.trim()))
        .filter(Boolean),
    flag: (name, otherwise = false) => (text(name) ?? `${otherwise}`).toLowerCase() === 'true',
    number(name, max = 2 ** 31 - 1) {
      const written = params[name] ?? text(name);
      if (written === undefined) return undefined;
      if (/^\d+$/.test(written) && Number(written) <= max) return Number(written);
      throw new Invalid([{ path: name, message: `must be a whole number from 0 to ${max}` }]);
    },
  };
}

export function noContent({ reply }: Call): undefined {
  reply.status(204);
}
