import { type ActionNode, defaultRetry } from '../../core/plan.js';
import type { Work } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import { bulkWork } from '../../steps/index/bulk.js';
import { getMember, type JsonObject } from '../../value/json.js';
import type { Scope } from '../../value/scope.js';
import type { IndexSettings } from './pipeline-settings.js';
import { itemSuffix } from './pivot.js';
import { textOf } from './template.js';

const bulkSize = 100;

/** The last step, which indexes the finished record. */
export function indexStep(
  { index, documentType }: IndexSettings,
  endpoint: Endpoint,
  moduleIds: string[],
): ActionNode<Work> {
  const id = 'elasticsearch';
  const record = (scope: Scope) => {
    const document = scope.doc as JsonObject;
    const own = idOf(document);
    return {
      index,
      // A job's id, and each copy is a job, outlasts retries and crashes.
      id: own === undefined ? String((scope.job as JsonObject).id) : own + itemSuffix(scope, moduleIds),
      source: { ...document, indextime: localTime(scope.clock) },
    };
  };
  const work = bulkWork({ label: id, endpoint, record, legacyType: documentType, size: bulkSize });
  return { kind: 'action', id, retry: defaultRetry, work };
}

export function idOf(record: JsonObject): string | undefined {
  return textOf(getMember(record, 'id') ?? '') || undefined;
}

/** As `yyyyMMddHHmmss`. */
function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace(/\D/g, '');
}
