// Documents for Document Workers, and a script that marks each one.

/** A count above 1 would be state left by another document. */
const script = `var tasks = (globalThis.tasks || 0) + 1;
function onProcessDocument(e) { e.document.getField('SEEN').add(e.document.getReference() + '/' + tasks); }`;
export const scripts = [{ name: 'seen.js', script, engine: 'GRAAL_JS' }];

export const small = (id) => ({ reference: `doc-${id}`, fields: { FILENAME: [{ data: `file-${id}.txt` }] } });

export const familyOf = (width, id = 'root') => ({
  ...small(id),
  subdocuments: Array.from({ length: width }, (_, at) => small(`${id}-${at}`)),
});

/** As the script leaves it. */
export const seen = ({ reference, fields, subdocuments }) => ({
  reference,
  fields: { ...fields, SEEN: [{ data: `${reference}/1` }] },
  ...(subdocuments && { subdocuments: subdocuments.map(seen) }),
});
