import { startServer } from '../support/serve.js';

const admin = 'an-admin-token-for-tests';

/** A server that asks for tokens. `as(role, ...tenants)` makes one, and gives the calls of whoever holds it. */
export async function startGuarded(files = {}, { env = {}, flags = [] } = {}) {
  const server = await startServer(files, { env: { ...env, MILLRACE_ADMIN_TOKEN: admin }, flags, token: admin });
  async function as(role, ...tenants) {
    const made = await server.ok('POST', '/v1/tokens', { name: role, role, tenants });
    const headers = { authorization: `Bearer ${made.token}` };
    const through =
      (send) =>
      (method, path, body = undefined, more = {}) =>
        send(method, path, body, { ...headers, ...more });
    return { ...made, headers, call: through(server.call), ok: through(server.ok) };
  }
  return { server, as };
}
