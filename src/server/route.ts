import type { ServerResponse } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { Problem } from '../hub/problem.js';
import type { Caller } from './access.js';
import type { Role } from './auth.js';
import type { Server } from './server.js';

export interface Call<Params, Query, Body> {
  params: Params;
  query: Query;
  body: Body;
  caller: Caller;
  request: FastifyRequest;
  reply: FastifyReply;
}

/** One call of the native API. Its schemas check the request and make the OpenAPI document. */
export interface Route<Params = unknown, Query = unknown, Body = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  url: string;
  summary: string;
  /** Of several, any will do. `anyone` asks for no token, and gives the handler no caller. */
  role: Role | readonly Role[] | 'anyone';
  params?: z.ZodType<Params>;
  query?: z.ZodType<Query>;
  /** The headers that it reads, for the document. */
  headers?: readonly string[];
  /** For a JSON body; none at all counts as `{}`. */
  body?: z.ZodType<Body>;
  /** For any other: its media types. The handler reads `request.raw` itself. */
  streams?: readonly string[];
  /** By status: a schema for JSON, or a media type. */
  replies: Record<number, z.ZodType | string>;
  /** What it gives is sent as exact JSON. */
  handle(call: Call<Params, Query, Body>): unknown;
}

export function route<Params, Query, Body>(server: Server, declared: Route<Params, Query, Body>): void {
  const { method, url, role, streams } = declared;
  server.routes.push(declared);
  server.app.route({
    method,
    url,
    config: { streams: streams !== undefined },
    // Before the body is read, so that a stranger's costs nothing.
    onRequest(request, _reply, next) {
      if (role === 'anyone') return next();
      const admitted = (caller: Caller) => {
        request.caller = caller;
        next();
      };
      const caller = server.access.admit(request, role);
      return caller instanceof Promise ? void caller.then(admitted, next) : admitted(caller);
    },
    async handler(request, reply) {
      return declared.handle({
        params: checked(declared.params, request.params, 'the path'),
        query: checked(declared.query, request.query, 'the query'),
        body: checked(declared.body, request.body === undefined ? {} : request.body, 'the body'),
        caller: request.caller,
        request,
        reply,
      });
    },
  });
}

export function checked<Value>(schema: z.ZodType<Value> | undefined, value: unknown, what: string): Value {
  const outcome = schema?.safeParse(value);
  if (outcome?.success !== false) return outcome?.data as Value;
  const [{ path, message }] = outcome.error.issues as [z.core.$ZodIssue];
  throw new Problem(400, 'invalid', `${path.length > 0 ? `"${z.core.toDotPath(path)}" in ` : ''}${what}: ${message}`);
}

/** Aborted if the caller hangs up before the reply is sent. */
export function hangUpOf(reply: FastifyReply): AbortSignal {
  const controller = new AbortController();
  if (reply.raw.closed) controller.abort();
  reply.raw.once('close', () => reply.raw.writableEnded || controller.abort());
  return controller.signal;
}

/** Sends the head of a reply at once, for a body that may be long in coming. */
export function openStream(reply: FastifyReply, type: string): ServerResponse {
  const headers = { 'content-type': type, 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
  reply.hijack().raw.writeHead(200, headers).flushHeaders();
  return reply.raw;
}

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller;
    /** How long a JSON body was. */
    bodyBytes: number;
  }
  interface FastifyContextConfig {
    /** The body is left unread. */
    streams?: boolean;
  }
}
