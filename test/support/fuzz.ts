import fc from 'fast-check';

const factor = Number(process.env.FUZZ_FACTOR ?? 1);

/** The settings for so many cases, or FUZZ_FACTOR times as many. */
export const runs = (count) => ({ numRuns: count * factor });

/** For a test that must not run out of time however many cases it is given. */
export const unhurried = { timeout: 90_000 * factor };

fc.configureGlobal({ seed: Number(process.env.FUZZ_SEED ?? 1), ...runs(100) });

/** fast-check, with the same cases in every run. */
export { fc };
