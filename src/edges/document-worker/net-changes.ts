import { putMember } from '../../value/json.js';
import { decode } from './bytes.js';
import { fieldChanges } from './change-log.js';
import type { ChangeData, DocumentData, FieldChange, FieldsData, FieldValueData } from './format.js';
import { isChanged, type Node } from './model/node.js';

/** What a document's edits come to, in the order that workers write. */
export function netChanges(node: Node): ChangeData[] {
  const { reference, failures, children, receivedCount } = node;
  const changes: ChangeData[] = [];
  if (reference !== node.base.reference)
    changes.push({ setReference: reference === undefined ? {} : { value: reference } });
  changes.push(...fieldChanges(editedFields(node)));
  if (failures?.cleared) changes.push({ setFailures: failures.added });
  else for (const addFailure of failures?.added ?? []) changes.push({ addFailure });
  // From the last, so that a removal moves no child that is still to be named.
  for (let index = receivedCount - 1; index >= 0; index--) {
    const child = children[index] as Node;
    const named = child.base.reference === undefined ? { index } : { index, reference: child.base.reference };
    const nested = child.deleted ? [] : netChanges(child);
    if (child.deleted) changes.push({ removeSubdocument: named });
    else if (nested.length > 0) changes.push({ updateSubdocument: { ...named, changes: nested } });
  }
  for (const child of children.slice(receivedCount)) if (!child.deleted) changes.push({ addSubdocument: whole(child) });
  return changes;
}

export function editedFields(node: Node): [string, FieldChange][] {
  return [...(node.fields ?? [])]
    .filter(([, edit]) => isChanged(edit))
    .map(([name, { cleared, added }]) => [name, { action: cleared ? 'replace' : 'add', values: added }]);
}

function whole(node: Node): DocumentData {
  const document: DocumentData = {};
  const fields: FieldsData = {};
  for (const name of node.fieldNames()) {
    const values = node.valuesOf(name);
    if (values.length > 0) putMember(fields, name, values.map(preferText));
  }
  const failures = node.allFailures();
  if (node.reference !== undefined) document.reference = node.reference;
  if (Object.keys(fields).length > 0) document.fields = fields;
  if (failures.length > 0) document.failures = failures;
  if (node.childCount > 0) document.subdocuments = node.children.filter((child) => !child.deleted).map(whole);
  return document;
}

function preferText(value: FieldValueData): FieldValueData {
  const decoded = value.encoding === 'base64' ? decode(value.data) : undefined;
  return decoded?.valid ? { data: decoded.text } : value;
}
