import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { type Caller, reaches } from '../../server/access.js';
import type { Role } from '../../server/auth.js';
import { several } from '../../server/parameters.js';
import type { Call, Route } from '../../server/route.js';
import type { Server } from '../../server/server.js';

type Handler = (call: Call<Record<'id' | 'key', string>, Record<string, unknown>, unknown>) => unknown;
export type On = (method: Route['method'], url: string, role: Role | readonly Role[], handle: Handler) => void;

/** Clients submit, and the parser works. Both may write. */
export const writers = ['submit', 'work'] as const;

export const uuid = z.guid('must be a UUID').transform((text) => text.toLowerCase());

export function routerOf(server: Server, app: FastifyInstance): On {
  return (method, path, role, handle) => {
    for (const url of [path, `${path}/`]) {
      app.route<{ Params: Record<'id' | 'key', string>; Querystring: Record<string, unknown> }>({
        method,
        url,
        async onRequest(request) {
          request.caller = await server.access.admit(request, role);
        },
        async handler(request, reply) {
          const { params, query, body, caller } = request;
          return handle({ params, query, body, caller, request, reply });
        },
      });
    }
  };
}

export function requireMember(caller: Caller, organisation: string): void {
  if (!reaches(caller, organisation))
    throw new Problem(403, 'tenant', 'the caller does not belong to that organisation');
}

/** The `orgs` parameter. */
export function organisationList(each: z.ZodType<string, string>) {
  return several
    .transform((given) => given.flatMap((list) => list.split(',').map((name) => name.trim())).filter(Boolean))
    .pipe(z.array(each).max(1000))
    .optional();
}

/** Those named, or else the caller's. Nothing stands for all. */
export function chosenBy(caller: Caller, named: string[] = []): readonly string[] | undefined {
  for (const organisation of named) requireMember(caller, organisation);
  return named.length > 0 ? [...new Set(named)] : caller.tenants;
}
