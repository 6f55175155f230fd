import { describe, expect, test } from 'vitest';
import { effectiveDocument } from '../../src/edges/document-worker/change-log.js';
import { parseMessage } from '../../src/edges/document-worker/read.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { attempt, damaged, json, key, objectOf, words } from './support.js';

const some = (members) => fc.record(members, { requiredKeys: [], noNullPrototype: true });
const few = (item) => fc.array(item, { maxLength: 3 });
const reference = words('r s');
const index = fc.constantFrom(0, 0, 0, 0, 1, 1, 2, -1);
const fields = objectOf(few(words('x y').map((data) => ({ data }))));
const failure = words('F G').map((failureId) => ({ failureId }));

const { document, change } = fc.letrec((tie) => {
  const nested = (name) =>
    fc.oneof({ maxDepth: 2, depthIdentifier: name }, fc.constant([]), few(tie(name)), few(tie(name)));
  const at = (members) => fc.record({ index, ...members }, { requiredKeys: ['index'], noNullPrototype: true });
  const operations = {
    setReference: some({ value: reference }),
    addFields: fields,
    setFields: fc.oneof(fields, objectOf(fc.constant(null))),
    removeFields: few(key),
    addFailure: failure,
    setFailures: few(failure),
    addSubdocument: tie('document'),
    insertSubdocument: at({ subdocument: tie('document') }),
    updateSubdocument: at({ reference, changes: nested('change') }),
    removeSubdocument: at({ reference }),
  };
  const single = Object.entries(operations).map(([name, each]) => each.map((value) => ({ [name]: value })));
  return {
    document: some({ reference, fields, failures: few(failure), subdocuments: nested('document') }),
    change: fc.oneof(some(operations), ...single),
  };
});
const message = fc.record({ document, changeLog: few(some({ changes: few(change) })) }, { noNullPrototype: true });

class Misfit extends Error {}

const modelOf = ({ reference, fields = {}, failures = [], subdocuments = [] }) => ({
  reference,
  fields: new Map(Object.entries(fields)),
  failures,
  children: subdocuments.map(modelOf),
});

/** One change, made in place with none of the product's code. */
function applyTo(model, change) {
  const { fields, children } = model;
  const { insertSubdocument: inserted, updateSubdocument: updated, removeSubdocument: removed } = change;
  const child = ({ index, reference }) => {
    if (!children[index] || (reference && reference !== children[index].reference)) throw new Misfit('no such child');
    return children[index];
  };
  if (change.setReference) model.reference = change.setReference.value;
  for (const [name, values] of Object.entries(change.addFields ?? {}))
    fields.set(name, [...(fields.get(name) ?? []), ...values]);
  for (const [name, values] of Object.entries(change.setFields ?? {}))
    values ? fields.set(name, values) : fields.delete(name);
  for (const name of change.removeFields ?? []) fields.delete(name);
  model.failures = change.setFailures ?? model.failures.concat(change.addFailure ?? []);
  if (change.addSubdocument) children.push(modelOf(change.addSubdocument));
  if (inserted && (inserted.index < 0 || inserted.index > children.length)) throw new Misfit('no such place');
  if (inserted) children.splice(inserted.index, 0, modelOf(inserted.subdocument ?? {}));
  if (updated) (updated.changes ?? []).reduce(applyTo, child(updated));
  if (removed) children.splice(children.indexOf(child(removed)), 1);
  return model;
}

describe('change logs', unhurried, () => {
  test('apply as they would one change at a time, or are refused whole', () => {
    const agrees = fc.property(message, (given) => {
      const before = stringify(given);
      const changes = given.changeLog.flatMap((entry) => entry.changes ?? []);
      const expected = attempt(() => changes.reduce(applyTo, modelOf(given.document)), Misfit);
      const { value, error } = attempt(() => modelOf(effectiveDocument(given)));
      expect([value, error?.code]).toEqual([expected.value, expected.error && 'documentWorker.invalid']);
      expect(stringify(given)).toBe(before);
    });
    fc.assert(agrees, runs(300));
  });

  test('with any value in any place are applied or called invalid', () => {
    const swapped = fc.tuple(message, fc.nat(40), json).map(([given, place, value]) => {
      let seen = 0;
      return JSON.stringify(given, (_name, member) => (seen++ === place ? '@' : member)).replace(
        '"@"',
        stringify(value),
      );
    });
    const holds = fc.property(fc.oneof(swapped, damaged(swapped, words('{ } [ ] , null -0 1e2'))), (text) => {
      const { value, error } = attempt(() => effectiveDocument(parseMessage(Buffer.from(text))));
      if (error) expect(error.code).toBe('documentWorker.invalid');
      else expect(stringify(effectiveDocument({ document: value }))).toBe(stringify(value));
    });
    fc.assert(holds, runs(300));
  });
});
