import { describe, expect, test } from 'vitest';
import { Chance } from './chance.js';
import { compile } from './compile.js';
import { generate } from './generate.js';
import { interpret } from './interpreter.js';
import { World } from './world.js';

// SIMULATION_SEEDS=5000 tries more seeds; SIMULATION_SEED=17 replays one, and prints its pipeline.
const { SIMULATION_SEED: only, SIMULATION_SEEDS: count = 150 } = process.env;
const seeds = only ? [Number(only)] : Array.from({ length: Number(count) }, (_, seed) => seed);
const shortRunCommitsMax = 14;

function forEachSeed(options, check) {
  return async () => {
    for (const seed of seeds) {
      const scenario = generate(seed, options);
      if (only) console.log(JSON.stringify(scenario));
      try {
        const compiled = await compile(scenario);
        await check(scenario, () => new World(compiled, scenario.documents, seed), seed);
      } catch (error) {
        error.message = `SIMULATION_SEED=${seed}: ${error.message}`;
        throw error;
      }
    }
  };
}

/** Runs the documents, heals the service, and retries those that failed. */
async function checkAgainstInterpreter(scenario, world) {
  const meaning = (healed) => scenario.documents.map((document) => interpret(scenario, document, healed));
  const results = (expected) => expected.map(({ answers: _, ...result }) => result);
  const first = meaning(false);
  expect(await world.run()).toEqual(results(first));
  world.service.healed = true;
  const last = meaning(true).map((healed, position) => (first[position].error ? healed : first[position]));
  expect(await world.run({ retry: true })).toEqual(results(last));
  for (const [position, { answers }] of last.entries()) {
    if (answers !== undefined) expect(world.auditor.answers[position] ?? 0, 'results applied').toBe(answers);
  }
}

function withRandomFaults(world, seed) {
  const chance = new Chance(`faults ${seed}`);
  const rarity = chance.pick(3, 8, 25);
  let left = 12;
  world.faultAt = () => (chance.oneIn(rarity) && left-- > 0 ? chance.pick('before', 'after', 'drain') : undefined);
  return world;
}

describe('random pipelines', { timeout: 90_000 + seeds.length * 1000 }, () => {
  test(
    "give the interpreter's results through random crashes, troubles and a retry",
    forEachSeed({}, (scenario, newWorld, seed) =>
      checkAgainstInterpreter(scenario, withRandomFaults(newWorld(), seed)),
    ),
  );

  test(
    'give them with no crash and, if short, with a crash on either side of each commit',
    forEachSeed({}, async (scenario, newWorld) => {
      const undisturbed = newWorld();
      await checkAgainstInterpreter(scenario, undisturbed);
      if (undisturbed.commitCount > shortRunCommitsMax) return;
      for (let commit = 0; commit < undisturbed.commitCount; commit++) {
        for (const side of ['before', 'after']) {
          const world = newWorld();
          world.faultAt = (number) => (number === commit ? side : undefined);
          await checkAgainstInterpreter(scenario, world);
        }
      }
    }),
  );

  test(
    'keep the promises when deadlines and timeouts cut them short',
    forEachSeed({ hasty: true }, async (_scenario, newWorld, seed) => {
      const world = withRandomFaults(newWorld(), seed);
      const first = await world.run();
      world.service.healed = true;
      await world.run({ retry: true });
      const last = await world.run({ retry: true });
      for (const [position, result] of first.entries()) if (!result.error) expect(last[position]).toEqual(result);
    }),
  );
});
