import { createContext, useContext } from 'react';
import type { MeReply } from './api.js';

export const Me = createContext<MeReply>({ authenticated: true, roles: [], tenant: '', tenants: [] });

export type Role = MeReply['roles'][number];

export const runAgain = 'These jobs belong to a run. To retry the failed ones, run the same command again.';

/** Why the user cannot change what needs this role, if they cannot. */
export function useRefusal(role: Role | undefined): string | undefined {
  const me = useContext(Me);
  if (!role) return undefined;
  if (me.readOnly) return 'This console only shows a data folder.';
  return me.roles.includes(role) ? undefined : `This needs a token with the role ${role}.`;
}
