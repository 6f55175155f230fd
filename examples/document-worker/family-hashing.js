import { hash } from 'node:crypto';
import { defineWorker } from 'millrace/document-worker';

const compared = ['subject', 'FILENAME', 'CONTENT'];

const digest = (value) => hash('sha256', JSON.stringify(value)).slice(0, 16);
const first = (document, name) => document.getField(name).getStringValues().stream().findFirst().orElse('');

/** Gives each member of a family a hash of itself and all below it, by which duplicates can be found. */
export default defineWorker({
  name: 'worker-familyhashing',
  version: '1.0.0',
  processSubdocumentsSeparately: false,
  processDocument(root) {
    root.getField('WORD_COUNT').clear();
    root.getField('PUBLISHER').clear();
    const subject = first(root, 'subject');
    root.getField('IS_EMAIL').add(subject !== '');
    if (subject) root.getField('THREAD_ID').add(digest(subject.replace(/^(?:(?:re|fwd?):\s*)+/i, '')));

    const hashes = new Map();
    const familyHash = hashOf(root, hashes);
    for (const [member, own] of hashes) {
      if (member !== root) member.getField('FAMILY_COMPARISON_HASH').add(familyHash);
      member.getField('COMPARISON_HASH').add(own);
    }
  },
});

function hashOf(document, hashes) {
  const own = compared.map((name) => Array.from(document.getField(name).getValues(), contentOf));
  hashes.set(document, digest([own, Array.from(document.getSubdocuments(), (child) => hashOf(child, hashes))]));
  return hashes.get(document);
}

function contentOf(value) {
  return value.isReference() ? value.getReference() : hash('sha256', value.getValue());
}
