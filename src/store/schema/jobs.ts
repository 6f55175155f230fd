export const jobsSchema = `
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

  -- A server's pipelines have versions; the definition of a run's batch has none.
  CREATE TABLE pipelines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER,
    dialect TEXT NOT NULL,
    source TEXT NOT NULL,
    context TEXT,
    digest TEXT,
    created_at INTEGER NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX pipelines_by_name ON pipelines (tenant, name, version);

  -- A server's batch has a size once all of it has arrived, and may be named by an idempotency key.
  -- The other columns are a run's.
  CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pipeline_id INTEGER NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    size INTEGER,
    request_key TEXT UNIQUE,
    receiver INTEGER, -- The node that its input was last sent to.
    lineage INTEGER,
    inputs TEXT,
    input_digest TEXT,
    steps_digest TEXT
  ) STRICT;

  -- The records of a server's batch that held no document.
  CREATE TABLE rejects (
    batch_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (batch_id, position)
  ) STRICT;

  -- Written when a job starts, ends, changes its status or leaves memory. A step only appends to the journal.
  -- The owner is the node that has the job and its children in memory; its step is then in the journal alone.
  -- Without one, wake_at says when it is due: 0 for as soon as there is room, NULL for only on a message.
  -- A server's batch is named twice, so that a run's jobs do not pay for the index that it needs.
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    batch_id INTEGER,
    served_batch_id INTEGER,
    position INTEGER,
    parent_id INTEGER,
    root_id INTEGER,
    child INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    external_id TEXT,
    created_at INTEGER NOT NULL,
    pipeline_id INTEGER NOT NULL,
    status TEXT NOT NULL,
    ended_at INTEGER,
    step TEXT,
    error_code TEXT,
    error_message TEXT,
    labels TEXT,
    owner INTEGER,
    wake_at INTEGER,
    bytes INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX jobs_by_status ON jobs (pipeline_id, child, status, created_at, id);
  CREATE INDEX jobs_by_batch ON jobs (served_batch_id, pipeline_id, child, status, created_at, id) WHERE served_batch_id IS NOT NULL;
  CREATE UNIQUE INDEX jobs_by_position ON jobs (batch_id, position) WHERE position IS NOT NULL;
  CREATE INDEX jobs_by_root ON jobs (root_id, parent_id, created_at, id) WHERE root_id IS NOT NULL;
  CREATE INDEX jobs_by_step ON jobs (pipeline_id, child, step, status, created_at, id) WHERE step IS NOT NULL;
  CREATE INDEX jobs_by_error ON jobs (pipeline_id, child, error_code, created_at, id) WHERE error_code IS NOT NULL;
  CREATE INDEX jobs_by_owner ON jobs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX jobs_ready ON jobs (pipeline_id, priority DESC, created_at, id) WHERE wake_at = 0;
  CREATE INDEX jobs_asleep ON jobs (wake_at) WHERE wake_at > 0;

  -- One row per job and commit, appended, so that a commit dirties few pages. The index refuses a stale version.
  -- The step is where the job stood afterwards.
  CREATE TABLE journal (job_id INTEGER NOT NULL, version INTEGER NOT NULL, step TEXT, body TEXT NOT NULL) STRICT;
  CREATE UNIQUE INDEX journal_by_job ON journal (job_id, version);

  -- How many jobs have each status, batch 0 being all of them. Each node adds to rows of its own.
  CREATE TABLE counts (
    batch_id INTEGER NOT NULL,
    pipeline_id INTEGER NOT NULL,
    child INTEGER NOT NULL,
    status TEXT NOT NULL,
    node INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    PRIMARY KEY (batch_id, pipeline_id, child, status, node)
  ) STRICT, WITHOUT ROWID;

  -- What only one job may be called: an external id, an idempotency key, a broker's offset.
  CREATE TABLE names (name TEXT PRIMARY KEY, job_id INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE INDEX names_by_job ON names (job_id);

  -- What jobs are found by: labels, and the signals and reply keys that they await. The time is the root's.
  CREATE TABLE marks (
    mark TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    root_id INTEGER NOT NULL,
    job_id INTEGER NOT NULL,
    PRIMARY KEY (mark, created_at, root_id, job_id)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX marks_by_root ON marks (root_id);

  -- The open tasks of worker queues. State 0 is queued from due_at, 1 set aside for a claim until then, 2 claimed.
  -- A row stands for a block's present task, and is left as it is when a worker goes straight on to the next.
  CREATE TABLE offers (
    job_id INTEGER NOT NULL,
    block INTEGER NOT NULL,
    task INTEGER NOT NULL,
    job_key TEXT NOT NULL,
    tenant TEXT NOT NULL,
    queue TEXT NOT NULL,
    priority INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    state INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    PRIMARY KEY (job_id, block)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX offers_in_turn ON offers (tenant, queue, state, priority DESC, created_at, job_id);

  CREATE TABLE parts (key TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;

  -- Who refers to each part and blob: "j" and a job's id, "c" and a cached request's digest, "s" and a spare's id.
  CREATE TABLE uses (holder TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (holder, key)) STRICT, WITHOUT ROWID;
  CREATE INDEX uses_by_key ON uses (key);

  CREATE TABLE cache (digest TEXT NOT NULL UNIQUE, stored_at INTEGER NOT NULL, expires_at INTEGER, body TEXT NOT NULL) STRICT;
  CREATE INDEX cache_by_age ON cache (stored_at) WHERE expires_at IS NULL;
  CREATE INDEX cache_by_expiry ON cache (expires_at) WHERE expires_at IS NOT NULL;

  -- Results that superseded batches paid for. Each is used once, as it was made once.
  CREATE TABLE spares (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lineage INTEGER NOT NULL,
    digest TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX spares_by_digest ON spares (lineage, digest, id);

  CREATE TABLE usage (service TEXT NOT NULL, at INTEGER NOT NULL, cost REAL NOT NULL, expires_at INTEGER NOT NULL) STRICT;
  CREATE INDEX usage_by_expiry ON usage (expires_at);

  -- Messages from outside that matched nothing, for an operator to find.
  CREATE TABLE strays (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    at INTEGER NOT NULL,
    source TEXT NOT NULL,
    reason TEXT NOT NULL,
    job_key TEXT,
    body BLOB NOT NULL
  ) STRICT;

  -- Small records that all nodes share, such as the services that an operator has paused.
  CREATE TABLE records (
    tenant TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, tenant, name)
  ) STRICT, WITHOUT ROWID;
`;
