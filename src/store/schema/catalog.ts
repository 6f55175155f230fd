import { eitherSchema } from './dialects.js';

export const catalogSchema = `
  -- The title, category and format are in the form in which they are searched. In "uses" a record is "d" and its seq.
  CREATE TABLE catalog (
    seq INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    public INTEGER NOT NULL,
    category TEXT NOT NULL,
    format TEXT NOT NULL,
    title TEXT NOT NULL,
    created_at INTEGER NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX catalog_by_id ON catalog (id, tenant);

  -- Apart, so that a search reads few pages.
  CREATE TABLE catalog_bodies (seq INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

  CREATE TABLE catalog_counts (
    tenant TEXT NOT NULL,
    public INTEGER NOT NULL,
    category TEXT NOT NULL,
    format TEXT NOT NULL,
    records INTEGER NOT NULL,
    PRIMARY KEY (tenant, public, category, format)
  ) STRICT, WITHOUT ROWID;

  -- Each span of consecutive records, with the times between which they were created.
  CREATE TABLE catalog_spans (span INTEGER PRIMARY KEY, first_at INTEGER NOT NULL, last_at INTEGER NOT NULL) STRICT;
${eitherSchema(
  `
  CREATE VIRTUAL TABLE catalog_terms USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);`,
  `
  CREATE TABLE catalog_terms (rowid bigint PRIMARY KEY, terms tsvector NOT NULL);
  CREATE INDEX catalog_by_term ON catalog_terms USING gin (terms) WITH (gin_pending_list_limit = 64);`,
)}`;
