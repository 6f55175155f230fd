import { QueryClient, useQuery } from '@tanstack/react-query';
import type { Json } from '../src/value/json.js';
import { parse } from '../src/value/parse.js';
import { stringify } from '../src/value/stringify.js';

export type * from '#dist/server/replies.js';
export type { BulkOutcome } from '#dist/server/routes/bulk.js';
export type { JobPage } from '#dist/server/routes/search.js';
export type { StatsReplies } from '#dist/server/routes/stats.js';

export type Query = Record<string, string | number | boolean | string[] | undefined>;

/** A question that is slow to answer is asked less often, so that watching a huge job does not load the server. */
const restPerAnswer = 10;

export class ApiError extends Error {
  /** @param status 0 where the server was not reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: 'always', structuralSharing: false, gcTime: 30_000 },
    mutations: { networkMode: 'always' },
  },
});

/** The token and the tenant last as long as the tab. */
export function remember(name: 'token' | 'tenant', value: string | undefined): void {
  if (value) sessionStorage.setItem(name, value);
  else sessionStorage.removeItem(name);
  void queries.resetQueries();
}

/** Each value stays within its segment of the path. */
export function path(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return texts.reduce((all, text, index) => all + encodeURIComponent(`${values[index - 1]}`.toWellFormed()) + text);
}

export function withQuery(target: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? []].flat()) if (each !== '') search.append(name, `${each}`);
  }
  return search.size > 0 ? `${target}?${search}` : target;
}

/** @param target Below `/v1/`. */
export async function request(target: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  const [token, tenant] = [sessionStorage.getItem('token'), sessionStorage.getItem('tenant')];
  if (token) headers.set('authorization', `Bearer ${token}`);
  if (tenant) headers.set('millrace-tenant', tenant);
  const response = await fetch(`v1/${target}`, { ...init, headers }).catch(() => {
    throw new ApiError(0, 'the server cannot be reached');
  });
  if (response.ok) return response;
  if (response.status === 401 && target !== 'me') void queries.invalidateQueries({ queryKey: ['me'] });
  const { detail = `the server answered ${response.status}` } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, detail);
}

async function call<Reply>(target: string, init: RequestInit): Promise<Reply> {
  return parse(await (await request(target, init)).text(), Number.POSITIVE_INFINITY) as Reply;
}

export function post<Reply>(target: string, body: Json = {}): Promise<Reply> {
  return call(target, { method: 'POST', body: stringify(body), headers: { 'content-type': 'application/json' } });
}

export interface Loading<Reply> {
  data: Reply | undefined;
  error: Error | null;
  refetch(): unknown;
}

interface Watching<Reply> {
  /** How often to ask again. */
  everyMs?: number | false | ((last: Reply) => number | false);
  /** Asks again when this changes, and shows the old answer meanwhile. */
  version?: string;
}

/** Without a target it asks nothing. */
export function useApi<Reply>(target: string | undefined, watching: Watching<Reply> = {}): Loading<Reply> {
  const { everyMs = 2000, version } = watching;
  const { data, error, refetch } = useQuery({
    queryKey: [target, version],
    enabled: target !== undefined,
    async queryFn({ signal }) {
      const startedAt = performance.now();
      const reply = await call<Reply>(target as string, { signal });
      return { reply, tookMs: performance.now() - startedAt };
    },
    placeholderData: (before, query) => (query?.queryKey[0] === target ? before : undefined),
    refetchOnWindowFocus: everyMs !== false,
    refetchInterval({ state: { data, error } }) {
      if (error) return error instanceof ApiError && error.status >= 400 && error.status < 500 ? false : 3000;
      const wanted = typeof everyMs === 'function' ? data && everyMs(data.reply) : everyMs;
      return wanted ? Math.max(wanted, (data?.tookMs ?? 0) * restPerAnswer) : false;
    },
  });
  return { data: data?.reply, error, refetch };
}

/** Always as plain bytes: a `blob:` address has this page's origin, and must never be one that a browser would run. */
export function save(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function download(name: string, target: string): Promise<undefined> {
  save(name, await (await request(target)).blob());
}
