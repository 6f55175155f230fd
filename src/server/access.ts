import type { FastifyRequest } from 'fastify';
import type { Log } from '../hub/log.js';
import { Problem } from '../hub/problem.js';
import { defaultTenant } from '../store/journal.js';
import { Records } from '../store/records.js';
import type { Sql } from '../store/sql.js';
import { type AuthSettings, everyTenant, type Grant, hashOf, type Role, roles, tenantName } from './auth.js';

export const tenantHeader = 'millrace-tenant';

const included: Record<Role, readonly Role[]> = {
  admin: roles,
  submit: ['submit', 'read'],
  work: ['work'],
  read: ['read'],
};
/** How long a stored token or a JWT is taken on trust once checked, and so how long a revoked one lasts on other nodes. */
const trustMs = 2000;
const trustedMax = 10_000;
const open: Grant = { name: undefined, roles: ['admin'], tenants: [everyTenant] };

export interface Caller {
  /** Its own, with those that they include. */
  roles: readonly Role[];
  /** Whose jobs it may reach; everyone's if absent. */
  tenants: readonly string[] | undefined;
  /** The one that this request creates things for, and whose pipelines and queues it names. */
  tenant: string;
  /** What its token allows, whichever tenant this request chose. */
  grant: Grant;
}

export interface StoredToken extends Grant {
  name: string;
  createdAt: number;
}

/** Who is calling, and whether they may. */
export class Access {
  /** Whether callers must show a token. */
  readonly required: boolean;
  /** Those made through the API, by their hash. They belong to no one tenant. */
  readonly stored: Records<StoredToken>;
  readonly #configured = new Map<string, Grant>();
  readonly #trusted = new Map<string, { grant: Grant; until: number }>();
  readonly #verifier: Promise<(token: string) => Promise<Grant>> | undefined;

  constructor(settings: AuthSettings | undefined, database: Sql, log: Log) {
    const { tokens = [], jwt } = settings ?? {};
    this.required = settings !== undefined;
    this.stored = new Records(database, 'token');
    for (const { hash, name, role, tenants } of tokens) this.#configured.set(hash, { name, roles: [role], tenants });
    this.#verifier = jwt && import('./jwt.js').then(({ jwtVerifier }) => jwtVerifier(jwt, log));
  }

  /**
   * Throws a Problem with 401 or 403 unless the caller has the role, or one that includes it.
   * @param role Of several, any will do.
   * @param token Where a protocol carries it elsewhere than in `Authorization`.
   */
  admit(request: FastifyRequest, role: Role | readonly Role[], token?: string): Caller | Promise<Caller> {
    const { headers } = request;
    const chosen = headers[tenantHeader] as string | undefined;
    if (!this.required) return callerOf(open, role, chosen);
    const grant = this.#grantOf(token || /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]);
    return grant instanceof Promise
      ? grant.then((found) => callerOf(found, role, chosen))
      : callerOf(grant, role, chosen);
  }

  /**
   * For a protocol that trades a key's id and secret for a token. The id is a token's name and the secret is that
   * token, which is given back, so revoking it ends the session too. Throws a Problem with 401.
   */
  async exchange(name: string, secret: string): Promise<string> {
    if (this.required && (await this.#grantOf(secret)).name !== name) throw unknownToken();
    return secret;
  }

  async revoke(hash: string): Promise<void> {
    await this.stored.remove('', hash);
    this.#trusted.delete(hash);
  }

  #grantOf(token: string | undefined): Grant | Promise<Grant> {
    if (!token) throw new Problem(401, 'token', 'send a token, as in "Authorization: Bearer TOKEN"');
    const hash = hashOf(token);
    const configured = this.#configured.get(hash);
    if (configured) return configured;
    const trusted = this.#trusted.get(hash);
    return trusted && Date.now() < trusted.until ? trusted.grant : this.#check(token, hash);
  }

  async #check(token: string, hash: string): Promise<Grant> {
    const verify = token.includes('.') ? await this.#verifier : undefined;
    const grant = await (verify ? verify(token) : this.stored.get('', hash));
    if (!grant) throw unknownToken();
    const { expiresAt = Number.POSITIVE_INFINITY } = grant;
    if (Date.now() >= expiresAt) throw new Problem(401, 'token', 'the token has expired');
    if (this.#trusted.size >= trustedMax) this.#trusted.clear();
    this.#trusted.set(hash, { grant, until: Math.min(expiresAt, Date.now() + trustMs) });
    return grant;
  }
}

/** Whether a tenant's things are within this request's reach. */
export function reaches({ tenants }: Pick<Caller, 'tenants'>, tenant: string): boolean {
  return tenants?.includes(tenant) ?? true;
}

export function covers({ tenants }: Grant, tenant: string): boolean {
  return tenants.includes(everyTenant) || tenants.includes(tenant);
}

function unknownToken(): Problem {
  return new Problem(401, 'token', 'the token is not known here');
}

function callerOf(grant: Grant, needed: Role | readonly Role[], chosen: string | undefined): Caller {
  const own =
    grant.roles.length === 1
      ? included[grant.roles[0] as Role]
      : roles.filter((role) => grant.roles.some((each) => included[each].includes(role)));
  if (typeof needed === 'string' ? !own.includes(needed) : !needed.some((role) => own.includes(role))) {
    throw new Problem(403, 'role', `this needs the role ${[needed].flat().join(' or ')}`);
  }
  if (chosen === undefined) {
    const all = grant.tenants.includes(everyTenant);
    return {
      roles: own,
      grant,
      tenants: all ? undefined : grant.tenants,
      tenant: all ? defaultTenant : (grant.tenants[0] as string),
    };
  }
  const [issue] = tenantName.safeParse(chosen).error?.issues ?? [];
  if (issue) throw new Problem(400, 'tenant', issue.message);
  if (!covers(grant, chosen)) throw new Problem(403, 'tenant', `the token is not for the tenant "${chosen}"`);
  return { roles: own, grant, tenants: [chosen], tenant: chosen };
}
