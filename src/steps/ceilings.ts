import { formatBytes } from '../value/limits.js';
import type { StepContext } from './kind.js';

/** Disk and memory are shared, so a definition that is not the operator's own can only lower a step's limits. */
export function checkCeilings<Key extends string>(
  settings: Partial<Record<NoInfer<Key>, number | undefined>>,
  ceilings: Record<Key, number>,
  context: StepContext,
): void {
  if (!context.access.restricted) return;
  for (const [key, ceiling] of Object.entries(ceilings) as [Key, number][]) {
    if ((settings[key] ?? 0) > ceiling)
      context.mistake([key], `a definition that arrives by API cannot raise this limit past ${formatBytes(ceiling)}`);
  }
}
