import { type Incoming, jsonOf } from '../../brokers/message.js';
import type { Hub } from '../../hub/hub.js';
import type { Version } from '../../hub/pipelines.js';
import { Problem } from '../../hub/problem.js';
import { gathered } from '../../store/gather.js';
import { Fault } from '../../value/fault.js';
import { describeType, isObject } from '../../value/json.js';
import { measure } from '../../value/measure.js';
import type { Routed } from './listener.js';

/** Gives a function that makes a job of each record, on the pipeline's newest version. */
export function submitter(
  hub: Hub,
  tenant: string,
  name: string,
  topic: string,
): (record: Incoming) => Promise<Routed> {
  const newest = gathered<string, Version | undefined>(
    async () => new Map([[name, await hub.pipelines.find(tenant, name)]]),
  );
  return async (record) => {
    const version = await newest(name);
    // The record stays in its topic for whoever reads it next.
    if (version?.pipeline?.source?.kafka.topic !== topic) {
      throw new Problem(503, 'unavailable', version?.broken ?? `pipeline "${name}" no longer reads ${topic}`);
    }
    const input = jsonOf(record);
    if (!isObject(input)) throw new Fault('unreadable', `a document is a JSON object, not ${describeType(input)}`);
    const bytes = record.value.length;
    if (bytes > version.plan.documentBytesMax) measure(input, version.plan.documentBytesMax);
    await hub.submit(version, { input, bytes, idempotencyKey: record.identity?.() });
    return undefined;
  };
}
