import type { Call } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import type { Outcome } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import type { Access } from '../access.js';
import { type Request, toHttpRequest } from '../http/request.js';
import { download } from './download.js';
import { keep } from './keep.js';
import { localSource, pathOf } from './local.js';
import { PartialFile } from './partial.js';
import { s3Source } from './s3.js';
import type { Source } from './source.js';
import { Watch } from './watch.js';
import { webSource } from './web.js';

export interface Fetching {
  endpoint: Endpoint;
  access: Access;
  /** What the pipeline's own text says of the address, before any expression. */
  written: string;
  /** The origin, where that text settles it. */
  origin: string | undefined;
  unpack: boolean;
  bytesMax: number;
  unpackedBytesMax: number | undefined;
  timeoutMs: number;
  stallMs: number;
}

export type FetchRequest = Request & { entry: string | undefined };

/** One attempt at a download. What it leaves unfinished stays for the next. */
export async function attempt(fetching: Fetching, request: FetchRequest, call: Call): Promise<Outcome> {
  const { bytesMax, unpackedBytesMax, unpack } = fetching;
  const source = await sourceOf(fetching, request, call);
  const file = await PartialFile.of(call.blobs, `${call.key}\n${request.target}?${request.query}`);
  const watch = new Watch(call, fetching.timeoutMs, fetching.stallMs);
  let outcome: Outcome;
  try {
    const downloaded = await download(source, file, bytesMax, watch);
    const unpacking = unpack ? { bytesMax, unpackedBytesMax, entry: request.entry } : undefined;
    outcome =
      'type' in downloaded
        ? downloaded
        : { type: 'output', result: await keep(downloaded, unpacking, call.blobs, watch) };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (error instanceof Fault) outcome = { type: 'fail', error: { code: error.code, message } };
    // A sweep, or another attempt, has taken the file.
    else if (code === 'ENOENT' || watch.signal.aborted)
      outcome = { type: 'retry', error: { code: 'fetch.lost', message: 'the partial download is gone' } };
    else throw error;
  } finally {
    watch.end();
  }
  if (outcome.type === 'output' || outcome.type === 'fail') await file.remove();
  // One slow file says nothing of its service, so it uses an attempt and pauses nobody.
  else if (watch.expired) return { type: 'retry', error: watch.expired };
  return outcome;
}

async function sourceOf(
  { endpoint, access, written, origin }: Fetching,
  request: Request,
  call: Call,
): Promise<Source> {
  const { target, isUrl } = request;
  const scheme = isUrl ? /^(https?|s3|file):/i.exec(target)?.[1]?.toLowerCase() : 'http';
  if (scheme === undefined) throw new Fault('request', '"url" must start with http://, https://, s3:// or file://');
  if (scheme === 's3') return s3Source(target, access, !access.restricted && /^s3:\/\/[^/]+\//.test(written));
  if (scheme === 'file') {
    if (access.restricted) throw new Fault('address', 'this pipeline may not read local files');
    const ownFolder = written.startsWith('file:///') ? [pathOf(written.replace(/[^/]*$/, ''))] : [];
    return localSource(target, [...ownFolder, ...access.guard.paths]);
  }
  const made = await toHttpRequest(request, endpoint, call, undefined);
  return webSource(endpoint, { ...made, guard: access.guard, trusted: origin && new URL(origin).origin }, call.address);
}
