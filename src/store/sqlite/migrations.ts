/** Migration N takes a store from schema version N to N + 1. A released one is never edited. */
export const migrations: readonly string[] = [
  `
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
  INSERT INTO meta VALUES ('secret', lower(hex(randomblob(32))));

  CREATE TABLE pipelines (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    dialect TEXT NOT NULL,
    source TEXT NOT NULL
  ) STRICT;

  CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pipeline_id INTEGER NOT NULL,
    lineage INTEGER NOT NULL,
    inputs TEXT NOT NULL,
    input_digest TEXT NOT NULL,
    steps_digest TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL
  ) STRICT;

  -- Written when a job starts, ends or is retried. A step only appends to the journal.
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    pipeline_id INTEGER NOT NULL,
    batch_id INTEGER NOT NULL,
    position INTEGER,
    parent_id INTEGER,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX jobs_by_position ON jobs (batch_id, position);

  -- One row per job and commit, appended, so that a commit dirties few pages. The index refuses a stale version.
  -- The step is where the job stood afterwards.
  CREATE TABLE journal (job_id INTEGER NOT NULL, version INTEGER NOT NULL, step TEXT, refs TEXT, body TEXT NOT NULL) STRICT;
  CREATE UNIQUE INDEX journal_by_job ON journal (job_id, version);

  CREATE TABLE parts (key TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;

  CREATE TABLE cache (
    digest TEXT NOT NULL UNIQUE,
    stored_at INTEGER NOT NULL,
    expires_at INTEGER,
    refs TEXT,
    body TEXT NOT NULL
  ) STRICT;

  -- Results that superseded batches paid for. Each is used once, as it was made once.
  CREATE TABLE spares (
    id INTEGER PRIMARY KEY,
    lineage INTEGER NOT NULL,
    digest TEXT NOT NULL,
    refs TEXT,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX spares_by_digest ON spares (lineage, digest);

  CREATE TABLE usage (service TEXT NOT NULL, at INTEGER NOT NULL, cost REAL NOT NULL, expires_at INTEGER NOT NULL) STRICT;
  CREATE INDEX usage_by_expiry ON usage (expires_at);
  `,
];
