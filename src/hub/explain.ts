import type { PastTask } from '../core/history.js';
import { countWaits, type Wait } from '../engine/waits.js';
import { getMember, isObject, type Json } from '../value/json.js';
import { formatPath, type Path } from '../value/path.js';
import { stringify } from '../value/stringify.js';
import type { Hub } from './hub.js';

// Why a job waits, and what a task did to its document.

const differencesMax = 1000;

/** Gives nothing if there is no such job. Only the node that has a job in memory knows what holds up its calls. */
export async function waitsOf(hub: Hub, key: string, tenants?: readonly string[]): Promise<Wait[] | undefined> {
  const only = (reason: string) => [{ step: undefined, reason, count: 1 }];
  const found = await hub.roster.find(key);
  if (!found) return undefined;
  const { tenant, broken, ofRun } = await hub.pipelines.get(found.pipelineId);
  if (tenants?.includes(tenant) === false) return undefined;
  if (found.status === 'paused') return only('someone to resume it');
  if (found.status !== 'running') return [];
  if (ofRun) return only('its run; if that has stopped, run the command again');
  if (broken !== undefined) return only(`its pipeline: ${broken}`);
  const residence = hub.engine?.residence;
  const held = residence?.held.get(found.id);
  const job = held?.job ?? (await hub.reader.read(key))?.job;
  if (!job || job.end) return [];
  const waits = countWaits(residence && held ? residence.membersOf(held) : [{ job, tasks: [], stepPrefix: '' }]);
  if (waits.length > 0) return waits;
  const fan = [...job.blocks.values()].find(({ open }) => open?.fan)?.open;
  return fan ? [{ step: fan.id, reason: 'its children', count: 1 }] : only('room among the running jobs');
}

interface Difference {
  path: string;
  before: Json | undefined;
  after: Json | undefined;
}

/** Between the document that a task saw and the one that it left. */
export function differencesOf({ task, scope, document }: PastTask): { changes: Difference[]; complete: boolean } {
  const changes: Difference[] = [];
  const compare = (before: Json | undefined, after: Json | undefined, path: Path): void => {
    // What a step did not touch is the same object.
    if (before === after || changes.length > differencesMax) return;
    if (isObject(before) && isObject(after)) {
      for (const key of new Set([...Object.keys(before), ...Object.keys(after)]))
        compare(getMember(before, key), getMember(after, key), [...path, key]);
    } else if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
      for (const [index, item] of after.entries()) compare(before[index], item, [...path, index]);
    } else if (before === undefined || after === undefined || stringify(before) !== stringify(after)) {
      changes.push({ path: formatPath(path), before, after });
    }
  };
  if (task.status === 'completed') compare(scope.doc, document, []);
  return { changes: changes.slice(0, differencesMax), complete: changes.length <= differencesMax };
}
