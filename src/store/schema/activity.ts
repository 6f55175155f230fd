export const activitySchema = `
  -- What pipelines did in each span of time, at several grains. The step '' stands for whole jobs.
  -- Each node adds to rows of its own.
  CREATE TABLE activity (
    span INTEGER NOT NULL,
    at INTEGER NOT NULL,
    pipeline_id INTEGER NOT NULL,
    step TEXT NOT NULL,
    measure TEXT NOT NULL,
    node INTEGER NOT NULL,
    amount REAL NOT NULL,
    PRIMARY KEY (span, at, pipeline_id, step, measure, node)
  ) STRICT, WITHOUT ROWID;
`;
