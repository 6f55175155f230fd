import { applyChanges, type Change } from '../../value/change.js';
import { type Json, type JsonObject, putMember } from '../../value/json.js';
import type { Path } from '../../value/path.js';
import {
  type ChangeData,
  type ChangeLogEntry,
  type DocumentData,
  type FailureData,
  type FieldChange,
  type FieldsData,
  isEmptyFailure,
  valuesOf,
} from './format.js';
import { invalid, readComposite } from './read.js';

/** What a worker would see of a request or a response: its document with its log applied. Throws a Fault. */
export function effectiveDocument(message: object): DocumentData {
  const { document = {}, changeLog = [] } = readComposite(message as Json);
  return applyChangeLog(document, changeLog);
}

/** The document with the whole log applied. A bad log throws a Fault, and the document is never changed in place. */
export function applyChangeLog(document: DocumentData, log: readonly ChangeLogEntry[]): DocumentData {
  return applyChanges(document as JsonObject, compileChangeLog(document, log)) as DocumentData;
}

/** The core's changes for a log. The document may hold nulls, as a job's does. */
export function compileChangeLog(document: DocumentData, log: readonly ChangeLogEntry[]): Change[] {
  const compiled: Change[] = [];
  const root = new Outline(document);
  for (const [at, { changes }] of log.entries()) compileAll(changes, root, [], `changeLog.${at}`, compiled);
  return compiled;
}

/** As much of a document as later changes need to know, kept up as each is compiled. */
class Outline {
  reference: string | undefined;
  failureCount: number;
  /** Of the fields that have changed. Undefined: it is gone. */
  readonly lengths = new Map<string, number | undefined>();
  #children: Outline[] | undefined;

  constructor(private readonly base: DocumentData | undefined) {
    this.reference = base?.reference;
    this.failureCount = base?.failures?.length ?? 0;
  }

  get children(): Outline[] {
    this.#children ??= (this.base?.subdocuments ?? []).map((child) => new Outline(child));
    return this.#children;
  }

  lengthOf(field: string): number | undefined {
    return this.lengths.has(field) ? this.lengths.get(field) : valuesOf(this.base, field)?.length;
  }
}

function compileAll(changes: ChangeData[] = [], outline: Outline, path: Path, place: string, out: Change[]): void {
  for (const [at, change] of changes.entries()) {
    compileOwn(change, outline, path, out);
    compileChildren(change, outline, path, `${place}.changes.${at}`, out);
  }
}

function compileOwn(change: ChangeData, outline: Outline, path: Path, out: Change[]): void {
  const put = (value: Json | undefined, ...keys: Path) =>
    out.push(
      value === undefined ? { op: 'remove', path: [...path, ...keys] } : { op: 'set', path: [...path, ...keys], value },
    );
  const putField = (name: string, values?: Json[] | null) => {
    outline.lengths.set(name, values?.length);
    put(values ?? undefined, 'fields', name);
  };
  const { setReference, addFields = {}, setFields = {}, removeFields = [], addFailure, setFailures } = change;
  if (setReference) {
    outline.reference = setReference.value;
    put(setReference.value, 'reference');
  }
  for (const [name, values] of Object.entries(addFields)) {
    const length = outline.lengthOf(name);
    if (length === undefined) putField(name, values);
    else {
      for (const [at, value] of values.entries())
        out.push({ op: 'insert', path: [...path, 'fields', name, length + at], value });
      outline.lengths.set(name, length + values.length);
    }
  }
  for (const [name, values] of Object.entries(setFields)) putField(name, values);
  for (const name of removeFields) if (outline.lengthOf(name) !== undefined) putField(name);
  if (addFailure && !isEmptyFailure(addFailure))
    out.push({ op: 'insert', path: [...path, 'failures', outline.failureCount++], value: addFailure });
  if (setFailures) {
    outline.failureCount = setFailures.length;
    put(setFailures, 'failures');
  }
}

function compileChildren(change: ChangeData, outline: Outline, path: Path, place: string, out: Change[]): void {
  const { addSubdocument: added, insertSubdocument: inserted } = change;
  const { updateSubdocument: updated, removeSubdocument: removed } = change;
  const pathOf = (index: number) => [...path, 'subdocuments', index];
  const outOfRange = (index: number) =>
    invalid(`${place} names subdocument ${index}, and there are ${outline.children.length}`);
  const insert = (index: number, value: DocumentData = {}) => {
    if (index < 0 || index > outline.children.length) throw outOfRange(index);
    outline.children.splice(index, 0, new Outline(value));
    out.push({ op: 'insert', path: pathOf(index), value });
  };
  const find = ({ index, reference }: { index: number; reference?: string }) => {
    const child = outline.children[index];
    if (!child) throw outOfRange(index);
    if (reference !== undefined && reference !== child.reference)
      throw invalid(`${place} expects another reference than subdocument ${index} has`);
    return child;
  };
  if (added) insert(outline.children.length, added);
  if (inserted) insert(inserted.index, inserted.subdocument);
  if (updated) compileAll(updated.changes, find(updated), pathOf(updated.index), `${place}.updateSubdocument`, out);
  if (removed) {
    find(removed);
    outline.children.splice(removed.index, 1);
    out.push({ op: 'remove', path: pathOf(removed.index) });
  }
}

/** The failures that some changes add, at any depth. */
export function addedFailures(changes: readonly ChangeData[] = []): FailureData[] {
  return changes.flatMap((change) => [
    ...(change.addFailure && !isEmptyFailure(change.addFailure) ? [change.addFailure] : []),
    ...(change.setFailures ?? []),
    ...failuresIn(change.addSubdocument),
    ...failuresIn(change.insertSubdocument?.subdocument),
    ...addedFailures(change.updateSubdocument?.changes),
  ]);
}

function failuresIn({ failures = [], subdocuments = [] }: DocumentData = {}): FailureData[] {
  return [...failures, ...subdocuments.flatMap((child) => failuresIn(child))];
}

/** The changes to one document's fields, in the order that workers write them. An empty replacement removes. */
export function fieldChanges(edits: Iterable<[name: string, change: FieldChange]>): ChangeData[] {
  const removeFields: string[] = [];
  const addFields: FieldsData = {};
  const setFields: FieldsData = {};
  for (const [name, { action, values = [] }] of edits) {
    if (values.length > 0) putMember(action === 'replace' ? setFields : addFields, name, values);
    else if (action === 'replace') removeFields.push(name);
  }
  const changes: ChangeData[] = [];
  if (removeFields.length > 0) changes.push({ removeFields });
  if (Object.keys(addFields).length > 0) changes.push({ addFields });
  if (Object.keys(setFields).length > 0) changes.push({ setFields });
  return changes;
}

export function logEntry(name: string, changes: ChangeData[]): ChangeLogEntry {
  return changes.length > 0 ? { name, changes } : { name };
}
