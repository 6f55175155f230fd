import type { Call } from '../../engine/action.js';
import { gunzip, readRange, unpackedBytesDefault, unpackedWithin, zipEntries } from '../../formats/archive.js';
import { peek } from '../../formats/input/bytes.js';
import { charsetOf, extensionOf, headBytes, isGzip, isText, mediaTypeOf, textOf } from '../../formats/media-type.js';
import { InputError, type InputFormat } from '../../formats/read.js';
import type { OpenBlob } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { formatBytes } from '../../value/limits.js';
import type { NamedFile } from '../file-field.js';
import type { InspectSettings } from './inspect.js';
import { summarise } from './records.js';

const headCharacters = 2048;
const entriesMax = 1000;

const formats = new Map<string, InputFormat>([
  ['text/csv', 'csv'],
  ['text/tab-separated-values', 'tsv'],
  ['application/json', 'json'],
  ['application/x-ndjson', 'jsonl'],
  ['application/jsonl', 'jsonl'],
]);

/** Damage to the content is a finding, given as `problem`, and fails nothing. */
export async function describeFile(
  file: NamedFile,
  settings: InspectSettings,
  documentBytes: number,
  call: Call,
): Promise<JsonObject> {
  const { $blob: sha256, name } = file;
  const blob = await call.blobs.open(sha256);
  const head = await readRange(blob, 0, headBytes);
  const mediaType = await mediaTypeOf(head, name, file.mediaType);
  const found: JsonObject = { mediaType, size: blob.size, sha256, ...(name !== undefined && { name }) };
  const packed = isGzip(head);
  const bytesMax = settings.maxUnpackedSize ?? unpackedBytesDefault(blob.size);
  const chunks = packed ? unpackedWithin(gunzip(reported(blob, call)), bytesMax) : reported(blob, call);
  try {
    if (mediaType === 'application/zip') return { ...found, ...(await listEntries(blob, call)) };
    if (!packed && !isText(head)) return found;
    const content = await peek(chunks);
    if (!isText(content.head)) return found;
    const encoding = settings.encoding ?? charsetOf(file);
    const text = textOf(content.head, encoding);
    found.head = text.slice(0, headCharacters).replace(/\p{Surrogate}$/u, '');
    const innerName = packed ? name?.replace(/\.gz$/i, '') : name;
    const innerType = packed ? await mediaTypeOf(content.head, innerName) : mediaType;
    const guessed = innerType === 'text/plain' && extensionOf(innerName) !== 'txt' && looksLikeTable(text);
    const format = settings.format ?? formats.get(innerType) ?? (guessed ? 'csv' : undefined);
    if (format === undefined) return found;
    found.format = format;
    return { ...found, ...(await summarise(content.chunks, format, { ...settings, encoding }, documentBytes)) };
  } catch (error) {
    if (!(error instanceof InputError || (error instanceof Fault && error.code === 'archive'))) throw error;
    return { ...found, problem: error.message };
  } finally {
    await chunks.return(undefined);
  }
}

/** Lines that one delimiter cuts into equally many cells. Prose has a space after its commas. */
function looksLikeTable(text: string): boolean {
  const lines = text
    .slice(0, 8192)
    .replace(/"[^"]*"/g, '')
    .split(/[\r\n]+/)
    .slice(0, -1);
  const [first = ''] = lines;
  return [/,(?! )/, /;(?! )/, /\t/, /\|/].some((delimiter) => {
    const width = first.split(delimiter).length;
    return width > 1 && lines.length > 1 && lines.slice(0, 5).every((line) => line.split(delimiter).length === width);
  });
}

async function* reported(blob: OpenBlob, call: Call): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of blob.read()) {
    call.signal.throwIfAborted();
    bytes += chunk.length;
    call.heartbeat(`read ${formatBytes(bytes)} of ${formatBytes(blob.size)}`);
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}

async function listEntries(blob: OpenBlob, call: Call): Promise<JsonObject> {
  const entries: JsonObject[] = [];
  let entryCount = 0;
  for await (const { name, size } of zipEntries(blob)) {
    call.signal.throwIfAborted();
    if (entryCount++ < entriesMax) entries.push({ name, size });
  }
  return { entryCount, entries };
}
