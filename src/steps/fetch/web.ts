import { unescape as decodePercent } from 'node:querystring';
import type { Readable } from 'node:stream';
import { ask } from '../../http/ask.js';
import type { Endpoint, HttpRequest } from '../../http/endpoint.js';
import type { Abortable, WireReply } from '../../http/exchange.js';
import { compressionsOf, labelsOf } from '../../http/replies.js';
import { Fault } from '../../value/fault.js';
import { lastSegment, type Source, sizeOfRest } from './source.js';

/** Only an error's text is ever held whole. */
const errorBytesMax = 1024 * 1024;

const defaultHeaders = Object.entries({ accept: '*/*', 'accept-encoding': 'identity', 'user-agent': 'millrace' });

export function webSource(endpoint: Endpoint, request: HttpRequest, address: string | undefined): Source {
  const open: Source = async (resume, signal) => {
    const headers = {
      ...Object.fromEntries(defaultHeaders.filter(([name]) => endpoint.header(name) === undefined)),
      ...request.headers,
      ...(resume && { range: `bytes=${resume.offset}-`, 'if-range': resume.validator }),
    };
    const watcher: Abortable = {
      streams: true,
      onAbort: (listener) => (signal.aborted ? listener() : signal.addEventListener('abort', listener)),
    };
    const reply = await ask({ endpoint, bytesMax: errorBytesMax }, { ...request, headers }, address, watcher);
    if ('type' in reply) {
      const shrunk = resume && reply.type === 'fail' && reply.error.code === 'http.416';
      return shrunk ? open(undefined, signal) : reply;
    }
    const body = reply.stream as Readable;
    const { 'content-length': length, 'content-range': range } = reply.headers;
    const validator = validatorOf(reply.headers);
    const { name } = labelsOf(reply.headers);
    const named = name ?? lastSegment(decodePercent(request.path.split('?', 1)[0] as string));
    const labels = { mediaType: reply.headers['content-type'], name: named && endpoint.secrets.scrub(named), body };
    const encoding = compressionsOf(reply.headers).find((each) => each !== 'gzip');
    if (encoding)
      throw new Fault('fetch.encoding', `the source sent the file in ${encoding} encoding, which was not asked for`);
    if (reply.status !== 206) {
      return { ...labels, start: 0, size: length === undefined ? undefined : Number(length), validator };
    }
    const start = resume?.offset ?? 0;
    const size = sizeOfRest(range, resume);
    // Some servers honour Range and ignore If-Range. A reply to If-Range need not repeat a date.
    const stated = reply.headers.etag ?? reply.headers['last-modified'];
    const unchanged =
      !resume || (stated === undefined ? !resume.validator.startsWith('"') : stated === resume.validator);
    if (size !== undefined && unchanged) return { ...labels, start, size, validator: resume?.validator ?? validator };
    body.destroy();
    if (resume) return open(undefined, signal);
    throw new Fault('fetch.partial', 'the source sent only a part of the file');
  };
  return open;
}

/** A weak tag does not vouch for the bytes, and nor does a date within whose second the file could still change. */
function validatorOf({ etag, 'last-modified': modified, date }: WireReply['headers']): string | undefined {
  if (etag !== undefined) return etag.startsWith('W/') ? undefined : etag;
  return Date.parse(String(date)) - Date.parse(String(modified)) >= 1000 ? modified : undefined;
}
