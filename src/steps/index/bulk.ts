import type { Evaluate } from '../../core/plan.js';
import type { ItemOutcomes, Work } from '../../engine/action.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import type { Cluster } from './cluster.js';
import { failureOfItem } from './errors.js';
import { type ClusterOptions, itemWork } from './work.js';

export type Target = { index: string; id: string };
export type IndexRecord = Target & { source: JsonObject };

export interface BulkOptions extends ClusterOptions {
  record: Evaluate<IndexRecord>;
  /** Sent as `_type`, but only to Elasticsearch before version 7. */
  legacyType?: string | undefined;
}

/** Writes one record per task through `_bulk`. The result is its id. */
export function bulkWork({ record, legacyType, ...options }: BulkOptions): Work {
  let wantsTypes = legacyType === undefined ? false : undefined;
  return itemWork(
    options,
    (scope) => checkTarget(record(scope)),
    async (records, cluster) => {
      wantsTypes ??= await cluster.wantsTypes();
      return writeRecords(records, cluster, wantsTypes ? legacyType : undefined);
    },
  );
}

export async function writeRecords(
  records: IndexRecord[],
  cluster: Cluster,
  type?: string,
): Promise<ItemOutcomes['outcomes']> {
  let lines = '';
  for (const record of records) lines += `${actionLine('index', record, type)}${stringify(record.source)}\n`;
  const items = await cluster.bulk(lines, records.length);
  return items.map(({ status, error }, position) =>
    status < 300 && !error
      ? { type: 'output', result: records[position]?.id }
      : failureOfItem(status, error, cluster.endpoint.secrets),
  );
}

/** Gives each one's failure, if any. A record that is not there is no failure. */
export async function deleteRecords(targets: Target[], cluster: Cluster) {
  const items = await cluster.bulk(targets.map((target) => actionLine('delete', target)).join(''), targets.length);
  return items.map(({ status, error }) =>
    status < 300 || status === 404 ? undefined : failureOfItem(status, error, cluster.endpoint.secrets),
  );
}

function actionLine(action: 'index' | 'delete', { index, id }: Target, type?: string): string {
  return `{"${action}":${stringify({ _index: index, _type: type, _id: id })}}\n`;
}

/** Some servers make up an id in place of an empty one, and UTF-8 would give unlike ids the same bytes. */
export function checkTarget<Checked extends Target>(target: Checked): Checked {
  checkName(target.index, "the index's name");
  checkName(target.id, "the record's id");
  return target;
}

function checkName(text: string, what: string): void {
  if (text === '') throw new Fault('request', `${what} is empty`);
  if (!text.isWellFormed()) throw new Fault('request', `${what} holds a lone surrogate`);
}
