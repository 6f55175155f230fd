import { hash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { webUrl } from '../steps/fields.js';
import { defaultTenant } from '../store/journal.js';

// The config's `auth` section, and what a token carries.

export const roles = ['admin', 'submit', 'work', 'read'] as const;
export type Role = (typeof roles)[number];

export const everyTenant = '*';
export const tenantName = z
  .string()
  .regex(/^[\w.:@-]{1,100}$/, "a tenant's name has 1 to 100 letters, digits or . _ - : @");

export const tokenFields = {
  name: z.string().regex(/^[\w.:@-]{1,100}$/, "a token's name has 1 to 100 letters, digits or . _ - : @"),
  role: z.enum(roles),
  tenants: z
    .array(z.union([z.literal(everyTenant), tenantName]))
    .min(1)
    .describe('"*" stands for all'),
};

/** What a token allows. */
export interface Grant {
  name: string | undefined;
  roles: readonly Role[];
  tenants: readonly string[];
  expiresAt?: number | undefined;
}

const isSafeFromForgery = (url: string) => url.startsWith('https:') || isLoopback(URL.parse(url)?.hostname ?? '');

const jwtSchema = z.strictObject({
  jwks: webUrl.refine(isSafeFromForgery, 'must be an https URL, or one on loopback'),
  issuer: z.string().min(1),
  audience: z.string().min(1),
  roleClaim: z.string().default('role').describe('A name, or a dotted path such as realm_access.roles'),
  tenantsClaim: z.string().optional().describe('Without this, the claim "tenants", or else the default tenant'),
  roles: z.record(z.string(), z.enum(roles)).optional().describe("From the issuer's names for roles to ours"),
});
export type JwtSettings = z.output<typeof jwtSchema>;

export const authSchema = z.strictObject({
  tokens: z
    .array(
      z.strictObject({
        ...tokenFields,
        tenants: tokenFields.tenants.default([defaultTenant]),
        hash: z
          .string()
          .regex(
            /^sha256:[\da-f]{64}$/,
            'must be "sha256:" and the hash of the token in hex, as `millrace token` writes it',
          ),
      }),
    )
    .default([]),
  jwt: jwtSchema.optional(),
});
export type AuthSettings = z.output<typeof authSchema>;

export function newToken(): string {
  return `mr_${randomBytes(32).toString('base64url')}`;
}

/** Tokens are long and random, so a slow hash would add nothing. */
export function hashOf(token: string): string {
  return `sha256:${hash('sha256', token)}`;
}

/** Of a host name or an address, IPv6 with its brackets or without. */
export function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}
