import type { ScopeName } from '../value/scope.js';
import type { Place } from './expressions.js';
import type { StepSettings } from './schema.js';

/** A place that moves along as steps are compiled. */
export interface Cursor extends Place {
  names: Set<ScopeName>;
  steps: Set<string>;
  /** Ids that a step here may not have. Branches of a switch may share one, as only one of them runs. */
  taken: Set<string>;
  /** What a step here works on unless it says otherwise. */
  subject: 'doc' | 'item';
  /** The `retry` of the steps around here. */
  retry?: StepSettings['retry'];
}

export function branchOf({ names, steps, taken, subject, retry }: Cursor, ...more: ScopeName[]): Cursor {
  return { names: new Set([...names, ...more]), steps: new Set(steps), taken: new Set(taken), subject, retry };
}

export function rejoin(cursor: Cursor, end: Cursor): void {
  for (const id of end.steps) cursor.steps.add(id);
  for (const id of end.taken) cursor.taken.add(id);
}

/** The ids of some steps and of those within them. */
export function idsOf(steps: unknown[], intoForEach: boolean): string[] {
  return (steps as StepSettings[]).flatMap((step) => {
    const lists = [
      ...(step.switch ?? []).map((branch) => branch.steps),
      ...Object.values(step.parallel ?? {}),
      step.loop?.steps ?? [],
      (intoForEach && step.forEach?.steps) || [],
    ];
    return [step.id, ...idsOf(lists.flat(), intoForEach)];
  });
}
