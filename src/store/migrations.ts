import { activitySchema } from './schema/activity.js';
import { catalogSchema } from './schema/catalog.js';
import { clusterSchema } from './schema/cluster.js';
import { jobsSchema } from './schema/jobs.js';
import { outboxSchema } from './schema/outbox.js';
import { servicesSchema } from './schema/services.js';

/**
 * Migration N takes a store from schema version N to N + 1. A released one is never edited.
 * They are written for SQLite, in as much of SQL as PostgreSQL shares once the types are renamed.
 * `eitherSchema` is for the rest.
 */
export const migrations: readonly string[] = [
  [jobsSchema, outboxSchema, servicesSchema, activitySchema, clusterSchema, catalogSchema].join(''),
];
