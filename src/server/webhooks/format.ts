import type { Sighting } from '../../engine/observer.js';
import type { Version } from '../../hub/pipelines.js';
import { jobView, taskView, timeOf } from '../../hub/views.js';
import type { Format } from '../../outbox/subscription.js';
import { stringify } from '../../value/stringify.js';
import { eventTypes } from './settings.js';

/** So that subscriptions to the same event share one text. */
const bodies = new WeakMap<Sighting, string>();

/** Millrace's own events: `{type, timestamp, sequence, data}`. */
export function eventFormat({ events, children }: { events: readonly string[]; children: boolean }): Format {
  const wanted = new Set(
    eventTypes.filter((type) => events.some((each) => [type, '*', type.replace(/\..*/, '.*')].includes(each))),
  );
  return (sighting) => {
    const { transition, parent } = sighting;
    if ((parent && !children) || (transition.of === 'task' && transition.quiet)) return undefined;
    const type = transition.of === 'job' ? `job.${transition.status}` : `task.${transition.task.status}`;
    if (!wanted.has(type)) return undefined;
    const body = bodies.get(sighting) ?? bodyOf(type, sighting);
    bodies.set(sighting, body);
    return [{ type, body }];
  };
}

function bodyOf(type: string, { transition, event, sequence, job, parent, placement, program }: Sighting): string {
  const { batchId, position } = placement;
  const data =
    transition.of === 'task'
      ? taskView(job.key, transition)
      : jobView({ job, version: program as Version, batchId, position, parent: parent?.key });
  return stringify({ type, timestamp: timeOf(event.at), sequence, data });
}
