import { isDeepStrictEqual } from 'node:util';
import type { JobEvent } from '../../core/events.js';
import { fold, lineageOf, ownOrigin, restoreJob } from '../../core/fold.js';
import { documentOf } from '../../core/job.js';
import { isObject, type JsonObject } from '../../value/json.js';
import { applyChangeLog, fieldChanges, logEntry } from './change-log.js';
import { type ChangeData, type ChangeLogEntry, type DocumentData, type FieldChange, valuesOf } from './format.js';
import { readChangeLog, readDocument, unlessFault } from './read.js';

/**
 * A job's history as a composite message, whose log turns its document into the job's latest. Workers' entries are as
 * they wrote them, parallel ones in the order that they ended. Another step that changed the document gets an entry
 * under its id. Throws a Fault if the latest document is not a CAF document.
 */
export function historyOf(
  input: JsonObject,
  events: readonly JobEvent[],
): { document: DocumentData; changeLog: ChangeLogEntry[] } {
  const job = restoreJob(events.slice(0, 1), ownOrigin(input));
  const document = unlessFault(() => readDocument(input)) ?? {};
  const changeLog: ChangeLogEntry[] = [];
  let reached = document;
  /** Written by workers, but not yet seen in the job's document: a branch's changes get there at the join. */
  let pending: ChangeLogEntry[] = [];
  for (const event of lineageOf(events)) {
    const before = documentOf(job);
    fold(job, event);
    const written = event.type === 'completed' && isObject(event.result) ? event.result.changeLog : undefined;
    pending.push(...(unlessFault(() => readChangeLog(written ?? null)) ?? []));
    if (documentOf(job) === before && written === undefined) continue;
    const now = unlessFault(() => readDocument(documentOf(job)));
    if (!now) continue;
    const changes = difference(reached, now);
    // The earliest may be from branches that never joined.
    const starts = changes.length === 0 ? [0] : [...pending.keys()];
    const start = starts.find((at) => leadsTo(reached, pending.slice(at), now));
    if (start !== undefined) changeLog.push(...pending.slice(start));
    else if (changes.length > 0) changeLog.push(logEntry(('step' in event && event.step) || 'millrace', changes));
    else continue;
    pending = [];
    reached = now;
  }
  readDocument(documentOf(job));
  return { document, changeLog };
}

function leadsTo(from: DocumentData, log: ChangeLogEntry[], to: DocumentData): boolean {
  return unlessFault(() => difference(applyChangeLog(from, log), to))?.length === 0;
}

/** Changes that turn one document into another. Children are paired by position. */
function difference(from: DocumentData, to: DocumentData): ChangeData[] {
  const changes: ChangeData[] = [];
  if (from.reference !== to.reference)
    changes.push({ setReference: to.reference === undefined ? {} : { value: to.reference } });
  const fields = Object.keys({ ...from.fields, ...to.fields }).map((name): [string, FieldChange] => {
    const values = valuesOf(to, name) ?? [];
    const added = appended(valuesOf(from, name), values);
    return [name, added ? { action: 'add', values: added } : { action: 'replace', values }];
  });
  changes.push(...fieldChanges(fields));
  const failures = appended(from.failures, to.failures);
  for (const addFailure of failures ?? []) changes.push({ addFailure });
  if (!failures) changes.push({ setFailures: to.failures ?? [] });

  const [before, after] = [from.subdocuments ?? [], to.subdocuments ?? []];
  for (const [index, child] of [...before.entries()].reverse()) {
    const named = child.reference === undefined ? { index } : { index, reference: child.reference };
    const nested = after[index] && difference(child, after[index]);
    if (!nested) changes.push({ removeSubdocument: named });
    else if (nested.length > 0) changes.push({ updateSubdocument: { ...named, changes: nested } });
  }
  for (const addSubdocument of after.slice(before.length)) changes.push({ addSubdocument });
  return changes;
}

/** What follows the first list in the second, if the second begins with it. */
function appended<Element>(first: Element[] = [], second: Element[] = []): Element[] | undefined {
  return isDeepStrictEqual(first, second.slice(0, first.length)) ? second.slice(first.length) : undefined;
}
