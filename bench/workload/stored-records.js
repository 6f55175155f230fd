/** As in src/store/catalog/record.ts. With any other, searches would find too little. */
const spanLength = 4096;

/** Makes a catalog of `count` records, whose ids count from 0, so many times as large. */
export async function copyRecords({ either, run, multiply }, count, times) {
  const shifted = (number) => `(${number} + copy * ${count})`;
  const copy = (table, changes, source) => multiply(table, times, changes, { source, inRounds: true });
  const id = `CAST(${shifted('CAST(id AS bigint)')} AS text)`;

  const idInBody = either("(body ->> 'id')", "(body::json ->> 'id')");
  const member = (value) => `'"id":"' || ${value} || '"'`;
  const body = `replace(body, ${member(idInBody)}, ${member(shifted(`CAST(${idInBody} AS bigint)`))})`;
  await copy('catalog_bodies', { seq: shifted('seq'), body });
  await copy('catalog', { seq: shifted('seq'), id });

  // SQLite keeps the terms in its index alone. On PostgreSQL each starts with the number of its record's span.
  await run(either('CREATE VIRTUAL TABLE temp.places USING fts5vocab(main, catalog_terms, instance)', ''));
  const terms = either(
    "(SELECT doc AS rowid, group_concat(term, ' ') AS terms FROM places GROUP BY doc ORDER BY doc)",
    `(SELECT rowid, regexp_replace(array_to_string(tsvector_to_array(terms), ' '), '\\m\\d+', '#', 'g') AS terms
      FROM catalog_terms ORDER BY rowid) AS unplaced`,
  );
  const placed = `array_to_tsvector(string_to_array(replace(terms, '#', (${shifted('rowid')} / ${spanLength})::text), ' '))`;
  await copy('catalog_terms', { rowid: shifted('rowid'), terms: either('terms', placed) }, terms);

  await run(`UPDATE catalog_counts SET records = records * ${times};
    DELETE FROM catalog_spans;
    INSERT INTO catalog_spans SELECT seq / ${spanLength}, min(created_at), max(created_at) FROM catalog GROUP BY 1`);
}
