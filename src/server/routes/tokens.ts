import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { timeOf } from '../../hub/views.js';
import { positiveDuration } from '../../steps/fields.js';
import { type Caller, covers, type StoredToken } from '../access.js';
import { hashOf, newToken, roles, tokenFields } from '../auth.js';
import * as replies from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

const idOf = (hash: string) => hash.slice(-16);

function tokenView(hash: string, { name, roles: [role], tenants, createdAt, expiresAt }: StoredToken) {
  return { id: idOf(hash), name, role, tenants, createdAt: timeOf(createdAt), expiresAt: timeOf(expiresAt) };
}

export function tokenRoutes(server: Server): void {
  const { access } = server;
  const within = async ({ grant }: Caller) =>
    (await access.stored.list()).filter(({ body }) => body.tenants.every((tenant) => covers(grant, tenant)));
  route(server, {
    method: 'GET',
    url: '/v1/me',
    summary: "Show the caller's roles and tenants",
    role: roles,
    replies: { 200: replies.me },
    handle: ({ caller: { grant, roles, tenant } }) => ({
      authenticated: access.required,
      name: grant.name,
      roles,
      tenant,
      tenants: grant.tenants,
      readOnly: server.readOnly || undefined,
    }),
  });
  route(server, {
    method: 'POST',
    url: '/v1/tokens',
    summary: "Make a token for some of the caller's tenants",
    role: 'admin',
    body: z.strictObject({
      ...tokenFields,
      tenants: tokenFields.tenants.optional(),
      expiresIn: positiveDuration.optional(),
    }),
    replies: { 201: replies.token },
    async handle({ body: { name, role, expiresIn, ...body }, caller, reply }) {
      // It would come to life when authentication is turned on, and anyone on this machine could have made it.
      if (!access.required)
        throw new Problem(409, 'conflict', 'this server asks for no token; run "millrace token" and restart it');
      const tenants = body.tenants ?? [caller.tenant];
      const foreign = tenants.find((tenant) => !covers(caller.grant, tenant));
      if (foreign) throw new Problem(403, 'tenant', `your token is not for the tenant "${foreign}"`);
      const token = newToken();
      const createdAt = Date.now();
      const stored = { name, roles: [role], tenants, createdAt, expiresAt: expiresIn && createdAt + expiresIn };
      await access.stored.put('', hashOf(token), stored);
      reply.status(201).header('cache-control', 'no-store');
      return { ...tokenView(hashOf(token), stored), token };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/tokens',
    summary: 'List the tokens made through the API',
    role: 'admin',
    replies: { 200: z.object({ tokens: z.array(replies.token) }) },
    handle: async ({ caller }) => ({ tokens: (await within(caller)).map(({ name, body }) => tokenView(name, body)) }),
  });
  route(server, {
    method: 'DELETE',
    url: '/v1/tokens/:id',
    summary: 'Revoke a token',
    role: 'admin',
    params: z.object({ id: z.string() }),
    replies: { 200: replies.token },
    async handle({ params, caller }) {
      const found = (await within(caller)).find(({ name }) => idOf(name) === params.id);
      if (!found) throw new Problem(404, 'unknown', 'there is no such token');
      await access.revoke(found.name);
      return tokenView(found.name, found.body);
    },
  });
}
