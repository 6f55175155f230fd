import type { FastifyRequest } from 'fastify';
import type { Labels } from '../../../core/events.js';
import { Problem } from '../../../hub/problem.js';
import { type Access, covers } from '../../../server/access.js';
import type { Role } from '../../../server/auth.js';
import { defaultTenant } from '../../../store/journal.js';
import type { AnuvaadSettings } from '../edge.js';
import type { Sender } from '../manager.js';

const headerNames = {
  userID: 'x-user-id',
  orgID: 'x-org-id',
  roles: 'x-roles',
  requestID: 'x-request-id',
  sessionID: 'x-session-id',
} as const;

export const everyHeader = Object.keys(headerNames) as (keyof Sender)[];

export interface Caller extends Sender {
  /** Whose jobs it may search. */
  reach: 'user' | 'organisation' | 'all';
}

export interface Admission {
  role: Role;
  /** The headers that the gateway must have sent. */
  needs: (keyof Sender)[];
  /** It reaches jobs, so a call must name a user or an organisation unless `trustUnnamed` is set. */
  scoped?: boolean;
}

const missingHeader = (key: keyof Sender) => new Problem(400, 'header', `the header ${headerNames[key]} is missing`);

/** Who is calling: whom the gateway names, if it is trusted, or else a token. Throws a Problem. */
export async function callerOf(
  request: FastifyRequest,
  { role, needs, scoped }: Admission,
  { trustGateway, trustUnnamed, supervisorRoles }: AnuvaadSettings,
  access: Access,
): Promise<Caller> {
  if (!trustGateway) {
    const { grant } = await access.admit(request, role);
    if (!covers(grant, defaultTenant)) throw new Problem(403, 'tenant', 'the token is not for the default tenant');
    // The native API shows such a token every job of the tenant.
    const sender = { userID: grant.name ?? 'anonymous', orgID: defaultTenant, requestID: request.id, sessionID: '' };
    return { ...sender, roles: grant.roles.join(), reach: 'all' };
  }
  const given = (key: keyof Sender) => request.headers[headerNames[key]] as string | undefined;
  const missing = needs.find((key) => (key === 'userID' || key === 'orgID' ? !given(key) : given(key) === undefined));
  if (missing) throw missingHeader(missing);
  const sender = Object.fromEntries(everyHeader.map((key) => [key, given(key) ?? ''])) as Sender;
  const roles = sender.roles.split(',').map((each) => each.trim());
  const isUnnamed = !sender.userID && !sender.orgID;
  if (isUnnamed && scoped && !trustUnnamed) throw missingHeader('userID');
  if (isUnnamed ? trustUnnamed : roles.includes('SUPERADMIN')) return { ...sender, reach: 'all' };
  return { ...sender, reach: roles.some((each) => supervisorRoles.includes(each)) ? 'organisation' : 'user' };
}

/** Whether a job is of the caller's organisation. Where either has none, it must be the caller's own. */
export function isNear({ reach, userID, orgID }: Caller, labels: Labels = {}): boolean {
  if (reach === 'all') return true;
  return labels.orgID && orgID ? labels.orgID === orgID : userID !== '' && labels.userID === userID;
}
