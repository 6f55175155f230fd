import { eitherSchema } from './dialects.js';

/** What only a database that nodes share has. */
export const clusterSchema = eitherSchema(
  '',
  `
  -- A number is never used twice. Times 2^32 it is the first id of the node's jobs, so it ends below 2^21.
  -- The row of a run has no expiry. A node has renewed its lease without a gap since steady_since.
  CREATE TABLE nodes (
    id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 2097151) PRIMARY KEY,
    name text NOT NULL,
    holder text NOT NULL,
    renewed_at timestamptz NOT NULL DEFAULT now(),
    steady_since timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz
  ) WITH (fillfactor = 20);

  -- Fails for a node that was given up, and else keeps it from being given up until the transaction ends.
  CREATE FUNCTION fence(node bigint) RETURNS bigint LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM nodes WHERE id = node FOR KEY SHARE;
    IF NOT FOUND THEN
      RAISE EXCEPTION 'node % was given up, and others have its jobs', node USING ERRCODE = 'MR001';
    END IF;
    RETURN node;
  END $$;

  -- The last transaction that each connection committed. Once sealed, a connection commits no other.
  CREATE TABLE receipts (
    connection uuid PRIMARY KEY,
    serial bigint NOT NULL,
    sealed bigint CHECK (serial <= sealed),
    at timestamptz NOT NULL DEFAULT now()
  ) WITH (fillfactor = 20);

  -- What one node has to say to another, where it is too long for a notification.
  CREATE UNLOGGED TABLE letters (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node bigint NOT NULL,
    body text NOT NULL
  );

  -- A blob's chunks are written first, under an upload that gets its key when they are all there.
  CREATE TABLE blobs (
    upload bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    key text COLLATE "C",
    size bigint NOT NULL,
    stored_at bigint NOT NULL,
    UNIQUE (tenant, key)
  );
  CREATE TABLE blob_chunks (
    upload bigint REFERENCES blobs ON DELETE CASCADE,
    position bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (upload, position)
  );
  -- Uncompressed, a range can be read without the rest of its chunk.
  ALTER TABLE blob_chunks ALTER bytes SET STORAGE EXTERNAL;

  -- Rows pass through these as through a queue. By default, dead ones would be left until they are a fifth of all.
  ALTER TABLE jobs SET (autovacuum_vacuum_scale_factor = 0.01);
  ALTER TABLE offers SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
  ALTER TABLE outbox SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
  ALTER TABLE counts SET (fillfactor = 50);
`,
);
