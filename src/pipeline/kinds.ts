import type { BuiltStep, StepKind } from '../steps/kind.js';
import { resultOf } from '../steps/result.js';
import { stringify } from '../value/stringify.js';

/**
 * Makes a user's kind safe for the engine. The cache is shared by all steps, so the kind's name, code and settings
 * join whatever it says of a request; and its results become JSON, as a `function` step's do.
 */
export function adoptKind(kind: StepKind, codeDigest: string): StepKind {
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
