import { defaultLimits, type Limits } from '../value/limits.js';
import type { Path } from '../value/path.js';
import type { ServiceSettings } from './schema.js';
import type { Source } from './source.js';

// What a definition that is not the operator's own may not do.

/** The environment variables that it may read, each with the origins that it may be sent to. */
export type Listed = ReadonlyMap<string, readonly string[]>;

export const notByApi = 'a definition that arrives by API';

const plainRead = /\$\{\s*env\.(\w+)\s*\}/g;

/**
 * Why a setting may not read the environment as it does. An expression could disguise a value so that its echo is not
 * scrubbed, or give it away bit by bit through mistakes, so a variable can only be put in as it is.
 */
export function objectionToReads(value: unknown, at: Path, listed: Listed): string | undefined {
  if (at[0] === 'discover' || at[1] === 'servername') return `${notByApi} cannot read the environment here`;
  if (typeof value !== 'string' || value.replace(plainRead, '').includes('${'))
    return `${notByApi} can read the environment only as \${env.NAME} within text, with no other expression`;
  const unlisted = Array.from(value.matchAll(plainRead), ([, name]) => name as string).find(
    (name) => !listed.has(name),
  );
  return (
    unlisted && `${notByApi} can read only the variables under "env" in the server's config, and ${unlisted} is not one`
  );
}

/** Why a service may not carry the variables that it has read. No address is quoted, as it may hold their values. */
export function objectionToReach(
  { discover, tls }: ServiceSettings,
  addresses: readonly URL[],
  variables: Iterable<string>,
  listed: Listed,
): string | undefined {
  for (const variable of variables) {
    const origins = listed.get(variable) ?? [];
    if (discover || addresses.length === 0) return `a service that reads ${variable} needs "url", and no "discover"`;
    if (tls?.verify === false) return `a service that reads ${variable} must verify its certificate`;
    if (addresses.some(({ origin }) => !origins.includes(origin)))
      return `${variable} may be sent only to ${origins.join(', ')}, and through no other proxy`;
  }
  return undefined;
}

/** Expressions hold up every job while they run, and memory is shared. */
export function checkLimits(source: Source, limits: Limits): void {
  const keys = {
    expressionMs: 'expressionTime',
    expressionMemoryBytes: 'expressionMemory',
    scriptMemoryBytes: 'scriptMemory',
  };
  for (const [limit, key] of Object.entries(keys) as [keyof Limits, string][]) {
    if (limits[limit] > defaultLimits[limit]) source.mistake(['limits', key], `${notByApi} cannot raise this limit`);
  }
}
