import type { FastifyRequest } from 'fastify';
import { defaultTenant } from '../store/journal.js';

export const roles = ['admin', 'submit', 'work', 'read'] as const;
export type Role = (typeof roles)[number];

export interface Caller {
  role: Role;
  /** Whose jobs it may reach; everyone's if absent. */
  tenants: readonly string[] | undefined;
  /** The one that this request creates things for, and whose pipelines and queues it names. */
  tenant: string;
}

/** Who is calling, and whether they may. */
export class Access {
  /** Whether callers must show a token. */
  readonly required: boolean = false;

  /**
   * Throws a Problem with 401 or 403 unless the caller has the role, or one that includes it.
   * @param token Where a protocol carries it elsewhere than in `Authorization`.
   */
  admit(_request: FastifyRequest, _role: Role, _token?: string): Caller | Promise<Caller> {
    return { role: 'admin', tenants: undefined, tenant: defaultTenant };
  }
}
