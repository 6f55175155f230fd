import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify } from 'jose';
import type { Log } from '../hub/log.js';
import { Problem } from '../hub/problem.js';
import { defaultTenant } from '../store/journal.js';
import type { Json } from '../value/json.js';
import { getPath } from '../value/path.js';
import { type Grant, type JwtSettings, roles, tokenFields } from './auth.js';

const clockToleranceSeconds = 5;

/** Gives what a JWT allows. Throws a Problem with 401 for a bad one, and with 503 while the keys cannot be had. */
export function jwtVerifier(settings: JwtSettings, log: Log): (token: string) => Promise<Grant> {
  const { issuer, audience, roleClaim, tenantsClaim, roles: renamed } = settings;
  const keys = createRemoteJWKSet(new URL(settings.jwks));
  const options = { issuer, audience, requiredClaims: ['exp'], clockTolerance: clockToleranceSeconds };
  const refuse = (error: unknown): never => {
    const ofKeys = ['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID'];
    if (error instanceof errors.JOSEError && !ofKeys.includes(error.code)) {
      throw new Problem(401, 'token', `the token is not valid (${error.message})`);
    }
    log.warn({ err: error }, 'cannot get the keys at auth.jwt.jwks');
    throw new Problem(503, 'unavailable', "the issuer's keys cannot be had just now; try again");
  };
  return async (token) => {
    const { payload } = await jwtVerify(token, keys, options).catch(refuse);
    const named = (textsOf(payload, roleClaim) ?? []).flatMap((text) =>
      renamed && Object.hasOwn(renamed, text) ? text : text.split(' '),
    );
    const own = renamed ? named.map((name) => renamed[name]) : named;
    // Where the operator names the claim, a token without it belongs to no tenant.
    const claimed = textsOf(payload, tenantsClaim ?? 'tenants') ?? (tenantsClaim ? [] : [defaultTenant]);
    const tenants = tokenFields.tenants.safeParse(claimed).data;
    if (!tenants)
      throw new Problem(403, 'tenant', `the token's "${tenantsClaim ?? 'tenants'}" claim must name its tenants`);
    const expiresAt = ((payload.exp as number) + clockToleranceSeconds) * 1000;
    return { name: payload.sub, roles: roles.filter((role) => own.includes(role)), tenants, expiresAt };
  };
}

/** A claim's own name may hold dots, as a URL does. */
function textsOf(payload: JWTPayload, claim: string): string[] | undefined {
  const value = getPath(payload as Json, Object.hasOwn(payload, claim) ? [claim] : claim.split('.'));
  return value === undefined ? undefined : [value].flat().filter((each) => typeof each === 'string');
}
