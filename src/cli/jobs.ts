import { existsSync } from 'node:fs';
import { ApiError, type Filter, type Jobs, type Paging } from '../client/index.js';
import { messageOf } from '../value/fault.js';
import { parse } from '../value/parse.js';
import { UsageError } from '../value/usage-error.js';
import { describeJob, describePage } from './jobs-text.js';
import { clientOf, print, printJson, type RemoteFlags } from './remote.js';
import { printable } from './terminal.js';

/** A person is waiting, and a server that is away is news to them. */
const retryForMs = 1000;
const shownTasksMax = 10_000;

type ReadFlags = RemoteFlags & { data?: string };
export type JobSource = Pick<Jobs, 'search' | 'get'>;

async function sourceOf(flags: ReadFlags): Promise<JobSource> {
  const served = flags.url ?? (process.env.MILLRACE_URL || flags.tenant);
  const data = flags.data ?? (!served && existsSync('.millrace') ? '.millrace' : undefined);
  return data === undefined ? clientOf(flags, retryForMs).jobs : (await import('./jobs-folder.js')).jobsIn(data);
}

export async function searchCommand(flags: ReadFlags & Filter & Paging & { label?: Record<string, string> }) {
  const { url: _url, tenant: _tenant, data: _data, json, label: labels = {}, ...filter } = flags;
  const page = await (await sourceOf(flags)).search({ ...filter, labels });
  if (json) return printJson(page);
  const { table, summary } = describePage(page);
  if (table) await print(table);
  console.error(summary);
}

export async function showCommand(id: string, flags: ReadFlags): Promise<void> {
  const job = await (await sourceOf(flags)).get(id, { tasks: shownTasksMax });
  await (flags.json ? printJson(job) : print(describeJob(job)));
}

export async function controlCommand(
  action: 'cancel' | 'pause' | 'resume' | 'retry' | 'rerun',
  ids: string[],
  { url, tenant, json, ...options }: Required<RemoteFlags> & { reason?: string; step?: string; newest?: boolean },
): Promise<number> {
  const { jobs } = clientOf({ url, tenant }, retryForMs);
  let exitCode = 0;
  for (const id of ids) {
    try {
      const told = await (action === 'pause' || action === 'resume' ? jobs[action](id) : jobs[action](id, options));
      await (json ? printJson(told) : print(`${told.id} ${told.status}`));
    } catch (error) {
      if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      console.error(printable(`${id}: ${error.message}`));
      exitCode = 1;
    }
  }
  return exitCode;
}

export async function signalCommand(id: string, name: string, text: string, flags: RemoteFlags): Promise<void> {
  let body: unknown;
  try {
    body = parse(text);
  } catch (error) {
    throw new UsageError(`the signal's body must be JSON, such as '{"approved": true}' (${messageOf(error)})`);
  }
  const told = await clientOf(flags, retryForMs).jobs.signal(id, name, body);
  await (flags.json ? printJson(told) : print(`${told.id} ${told.status}`));
}
