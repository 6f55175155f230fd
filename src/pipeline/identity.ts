import type { Path } from '../value/path.js';
import type { StepSettings } from './schema.js';

/** What decides one step's results, the steps within it aside: not its limits, timeouts, retries or description. */
export function identityOf(step: StepSettings, at: Path): unknown {
  const { retry: _retry, timeout: _timeout, cost: _cost, description: _description, ...rest } = step;
  const { batch, forEach, split, loop, parallel } = step;
  const poll = (step.http as { poll?: object } | undefined)?.poll;
  const use = (step.function as { use?: unknown } | undefined)?.use;
  return {
    ...rest,
    at,
    batch: batch && [batch.item, batch.results],
    switch: step.switch?.map(({ when }) => when),
    parallel: parallel && Object.keys(parallel),
    forEach: forEach && [forEach.in, forEach.onError],
    split: split && [split.in, split.as],
    index: step.index && { ...step.index, bulk: undefined },
    // With `until`, `max` is only a limit.
    loop: loop && (loop.until ?? loop.max),
    ...(poll && { http: { ...(step.http as object), poll: { ...poll, every: undefined } } }),
    ...(typeof step.function === 'function' && { function: String(step.function) }),
    ...(typeof use === 'function' && { function: { ...(step.function as object), use: String(use) } }),
  };
}
