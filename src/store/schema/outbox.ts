export const outboxSchema = `
  -- Messages on their way out, and the log of those that have left. A job's are in the order of their ids.
  -- A message is "ready" to be sent, "waiting" until due_at after a failure, or "behind" an earlier one of its job;
  -- at last it is "delivered" or "dead".
  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription TEXT NOT NULL,
    job_id INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'ready',
    attempts INTEGER NOT NULL DEFAULT 0,
    tried_at INTEGER,
    failing_since INTEGER,
    due_at INTEGER,
    reply_status INTEGER,
    error TEXT,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX outbox_by_state ON outbox (subscription, state, id);
  CREATE INDEX outbox_by_job ON outbox (job_id, subscription, id);
  CREATE INDEX outbox_set_aside ON outbox (subscription, job_id, id) WHERE state IN ('waiting', 'behind');
  CREATE INDEX outbox_by_due ON outbox (subscription, due_at) WHERE state = 'waiting';
  CREATE INDEX outbox_by_failure ON outbox (subscription, failing_since) WHERE state = 'waiting';
  CREATE INDEX outbox_logged ON outbox (tried_at) WHERE state = 'delivered';

  -- Which node of a cluster sends for a subscription.
  CREATE TABLE outbox_leases (
    subscription TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
`;
