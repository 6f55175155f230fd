import { defaultTenant } from '../store/journal.js';

/** Every topic, queue, exchange and group belongs to one tenant, by its name. */
export function ownerOf(name: string): string {
  return /^tenants\.([\w-]+)\./.exec(name)?.[1] ?? defaultTenant;
}

/** Why a tenant may not use a name, if so. Outside a server there are no tenants. */
export function objectionToOwner(name: string, tenant: string | undefined): string | undefined {
  if (tenant === undefined || ownerOf(name) === tenant) return undefined;
  if (/[^\w-]/.test(tenant))
    return 'a tenant can use a broker only if its name has nothing but letters, digits, _ and -';
  return tenant === defaultTenant
    ? `"${name}" belongs to tenant ${ownerOf(name)}`
    : `tenant ${tenant} may only use names that start with "tenants.${tenant}.", and "${name}" does not`;
}
