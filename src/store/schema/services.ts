import { eitherSchema } from './dialects.js';

export const servicesSchema = `
  -- What each pipeline last said of each service that it calls, so that a node need not compile them all to know.
  CREATE TABLE service_terms (
    tenant TEXT NOT NULL,
    service TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    pipeline_id INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, service, pipeline)
  ) STRICT, WITHOUT ROWID;
${eitherSchema(
  '',
  `
  -- What each node claims of a service's limits. The row outlives its node for as long as its calls count.
  CREATE TABLE service_shares (
    service text COLLATE "C",
    node bigint,
    body text NOT NULL,
    keep_until bigint NOT NULL,
    PRIMARY KEY (service, node)
  ) WITH (fillfactor = 20);`,
)}`;
