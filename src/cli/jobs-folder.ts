import { queryOf } from '../client/jobs.js';
import { jobDetails } from '../hub/details.js';
import { Hub } from '../hub/hub.js';
import { searchJobs } from '../hub/search.js';
import { checked } from '../server/route.js';
import { criteriaOf, searchQuery } from '../server/routes/search.js';
import { readSqlite } from '../store/sqlite/database.js';
import { UsageError } from '../value/usage-error.js';
import type { JobSource } from './jobs.js';

const quiet = () => {};

/** Reads a data folder that a run or a server may be using. It compiles no pipeline, so it runs none of a user's code. */
export function jobsIn(folder: string): JobSource {
  const hub = new Hub(readSqlite(folder), { debug: quiet, info: quiet, warn: quiet, error: quiet });
  return {
    search(filter = {}) {
      const query = checked(searchQuery, queryOf(filter), 'the search');
      return searchJobs(hub, criteriaOf(query, { tenants: undefined }), { limit: query.limit, after: query.after });
    },
    async get(id, { tasks = 0 } = {}) {
      const record = await hub.reader.read(id);
      if (!record) throw new UsageError(`there is no job ${id} in ${folder}`);
      return jobDetails(record, { tasks, offset: 0 }) as never;
    },
  };
}
