import * as z from 'zod';
import { builtInKinds } from '../steps/built-in.js';
import type { BuiltStep, StepKind } from '../steps/kind.js';
import { resultOf } from '../steps/result.js';
import { getMember, isObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import { stringify } from '../value/stringify.js';
import { commonKeys, controlKinds } from './schema.js';
import type { Source } from './source.js';
import type { Unit } from './unit.js';

/** The built-in kinds, the given ones, and those of the modules under the file's `use`. */
export async function gatherKinds(
  source: Source,
  given: { bundledKinds?: readonly StepKind[]; kinds?: readonly StepKind[] },
  load: Unit['loadExport'],
): Promise<Map<string, StepKind>> {
  const kinds = new Map(builtInKinds.map((kind) => [kind.name, kind]));
  const add = (kind: Partial<StepKind> | undefined, digest: string, at: Path) => {
    if (!kind?.name || !kind.schema || !kind.build)
      source.mistake(at, 'this must export a step kind, or a list of them');
    else if ([...kinds.keys(), ...controlKinds, ...commonKeys].includes(kind.name))
      source.mistake(at, `the name "${kind.name}" is taken, so a step kind cannot have it`);
    else kinds.set(kind.name, adoptKind(kind as StepKind, digest));
  };
  for (const kind of given.bundledKinds ?? []) add(kind, '', []);
  for (const kind of given.kinds ?? []) add(kind, String(kind.build), []);
  const use = isObject(source.value) ? getMember(source.value, 'use') : undefined;
  for (const [index, reference] of (z.array(z.string()).safeParse(use).data ?? []).entries()) {
    const loaded = await load(reference, ['use', index]);
    if (loaded) for (const kind of [loaded.value].flat()) add(kind as Partial<StepKind>, loaded.digest, ['use', index]);
  }
  source.throwMistakes();
  return kinds;
}

/**
 * Makes a user's kind safe for the engine. The cache is shared by all steps, so the kind's name, code and settings
 * join whatever it says of a request; and its results become JSON, as a `function` step's do.
 */
function adoptKind(kind: StepKind, codeDigest: string): StepKind {
  return {
    name: kind.name,
    schema: kind.schema,
    async build(settings, context): Promise<BuiltStep> {
      const built = await kind.build(settings, context);
      const { endpoint, polls, timesItself, awaits, service, replies } = built;
      const identify = built.identify?.bind(built);
      const constants = stringify([kind.name, codeDigest, settings, endpoint?.identity]);
      return {
        ...{ endpoint, polls, timesItself, awaits, service, replies },
        prepare: (scope) => built.prepare(scope),
        identify: identify && ((request) => constants + identify(request)),
        describe: built.describe?.bind(built),
        async send(request, call) {
          const outcome = await built.send(request, call);
          if (outcome.type !== 'output') return outcome;
          return { ...outcome, result: resultOf(outcome.result, context.limits.documentBytes) };
        },
      };
    },
  };
}
