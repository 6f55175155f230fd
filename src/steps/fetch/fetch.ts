import * as z from 'zod';
import type { Evaluate } from '../../core/plan.js';
import type { Piece } from '../../expression/template.js';
import type { Json } from '../../value/json.js';
import { unpackedBytesFloor } from '../../value/limits.js';
import { stringify, toText } from '../../value/stringify.js';
import { checkCeilings } from '../ceilings.js';
import { positiveDuration, size } from '../fields.js';
import { compileRequest, describeRequest, requestFields } from '../http/request.js';
import { fixedOrigin } from '../http/target.js';
import { defineStep, type StepContext } from '../kind.js';
import type { Fetching, FetchRequest } from './attempt.js';

const defaults = { maxSize: 10 * 1024 ** 3, stallMs: 30_000, timeoutMs: 60 * 60_000 };

const { path, query, headers } = requestFields;
const schema = z.strictObject({
  url: z.string().optional().describe('http://, https://, s3://bucket/key or file:///path'),
  service: z.string().optional().describe('With "path", in place of "url": for its credentials and limits'),
  ...{ path, query, headers },
  unpack: z.boolean().optional().describe('Undo gzip, and a zip archive of one file; true by default'),
  entry: z.string().optional().describe('The file to take from a zip archive'),
  maxSize: size.optional().describe('10GB by default'),
  maxUnpackedSize: size.optional().describe('By default 200 times the packed size, between 256MB and maxSize'),
  stall: positiveDuration.optional().describe('How long the source may send nothing; 30s by default'),
});

export const fetchKind = defineStep({
  name: 'fetch',
  schema: schema.describe('Downloads a file into a blob'),
  build(settings, context) {
    const { url, service, unpack = true } = settings;
    checkSettings(settings, context);
    checkCeilings(settings, { maxSize: defaults.maxSize, maxUnpackedSize: unpackedBytesFloor }, context);
    // Without a service, a source's failures are its document's, and never an outage that holds up the others.
    const endpoint =
      service === undefined ? context.serviceAt(undefined) : context.reachableService(service, ['service']);
    // A download is not searched for echoes of a credential, as a reply is.
    if (endpoint.entrusted)
      context.mistake(['service'], 'this service reads the server\'s variables; use an http step with "reply: binary"');
    const pieces = context.pieces(url ?? '', ['url']);
    const written = typeof pieces[0] === 'string' ? pieces[0] : '';
    const request = compileRequest(settings, endpoint, context, [], []);
    const key = written.startsWith('s3://') ? joinPlainly(pieces) : undefined;
    const entry = settings.entry === undefined ? undefined : context.template(settings.entry, ['entry']);
    const fetching: Fetching = {
      ...{ endpoint, access: context.access, written, origin: fixedOrigin(pieces), unpack },
      bytesMax: settings.maxSize ?? defaults.maxSize,
      unpackedBytesMax: settings.maxUnpackedSize,
      timeoutMs: context.timeoutMs ?? endpoint.timeoutMs ?? defaults.timeoutMs,
      stallMs: settings.stall ?? defaults.stallMs,
    };
    return {
      endpoint,
      // A heartbeat starts the engine's timeout afresh, so a trickle would never end.
      timesItself: true,
      prepare: (scope): FetchRequest => ({
        ...request(scope),
        ...(key && { target: key(scope) }),
        entry: entry && toText(entry.evaluate(scope) as Json),
      }),
      identify: (made) =>
        stringify(['fetch', endpoint.identity, unpack, made.target, made.query, made.headers, made.entry ?? null]),
      describe: describeRequest,
      send: async (made, call) => (await import('./attempt.js')).attempt(fetching, made, call),
    };
  },
});

function checkSettings({ url, service, unpack, entry }: z.output<typeof schema>, context: StepContext): void {
  if ((url === undefined) === (service === undefined))
    context.mistake([], 'a fetch step needs either "url", or "service" and "path"');
  else if (url !== undefined && !/^(?:https?:\/\/|s3:\/\/|file:\/\/|\$\{)/.test(url))
    context.mistake(['url'], '"url" must start with http://, https://, s3:// or file://');
  else if (url?.startsWith('file:') && context.access.restricted)
    context.mistake(['url'], 'this pipeline may not read local files');
  if (unpack === false && entry !== undefined) context.mistake(['entry'], '"entry" needs "unpack"');
}

/** An S3 key is not percent-encoded. */
function joinPlainly(pieces: Piece[]): Evaluate<string> {
  return (scope) =>
    pieces.map((piece) => (typeof piece === 'string' ? piece : toText(piece.evaluate(scope) as Json))).join('');
}
