import { vi } from 'vitest';

/** Gives the first truthy value of `check`. An error ends the wait. */
export const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 25 });
