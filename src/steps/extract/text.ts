import type { Call } from '../../engine/action.js';
import { readRange } from '../../formats/archive.js';
import { charsetOf, docxType, headBytes, isText, mediaTypeOf } from '../../formats/media-type.js';
import type { Outcome } from '../../services/service.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { formatBytes } from '../../value/limits.js';
import type { NamedFile } from '../file-field.js';
import { type ExtractSettings, sizeDefaults } from './extract.js';
import { readApart } from './pool.js';
import type { Kind } from './protocol.js';

const defaults = { ...sizeDefaults, timeoutMs: 2 * 60_000 };
const pageSeparator = '\n\n';

export async function extractText(
  file: NamedFile,
  settings: ExtractSettings,
  limits: { documentBytes: number; timeoutMs: number | undefined },
  call: Call,
): Promise<Outcome> {
  const {
    encoding = charsetOf(file),
    lenient = false,
    maxSize = defaults.maxSize,
    maxMemory = defaults.maxMemory,
  } = settings;
  const { allowEmpty = false } = settings;
  const blob = await call.blobs.open(file.$blob);
  if (blob.size > maxSize)
    throw new Fault('limit.fileSize', `the file is past the size limit of ${formatBytes(maxSize)} (maxSize)`);
  const kind = await kindOf(await readRange(blob, 0, headBytes), file);
  const order = async () => ({
    ...{ kind, encoding, lenient, allowEmpty, memoryBytes: maxMemory, bytes: await readRange(blob, 0, blob.size) },
    // The result holds the text twice.
    charactersMax: limits.documentBytes / 2,
  });
  const reading = await readApart(order, limits.timeoutMs ?? defaults.timeoutMs, call.signal);
  if ('code' in reading) return { type: reading.code === 'extract.reader' ? 'retry' : 'fail', error: reading };
  const { pages } = reading;
  if (pages.some((page) => page !== ''))
    return { type: 'output', result: { text: pages.join(pageSeparator), pages: placed(pages, pageSeparator.length) } };
  if (kind === 'pdf' && !allowEmpty)
    throw new Fault('extract.noText', 'the PDF has no text: it is probably a scan, and needs OCR');
  return { type: 'output', result: { text: '', pages: placed(pages, 0) } };
}

async function kindOf(head: Buffer, { name = '', mediaType }: NamedFile): Promise<Kind> {
  const type = await mediaTypeOf(head, name, mediaType);
  if (type === 'application/pdf') return 'pdf';
  if (type === docxType) return 'docx';
  // Such as an error page that was saved in its place, whose words must not pass for the document's.
  if (/\.pdf$/i.test(name) || mediaType === 'application/pdf')
    throw new Fault('extract.damaged', `the PDF file is damaged (its content is ${type})`);
  if (/\.docx$/i.test(name)) throw new Fault('extract.damaged', `the DOCX file is damaged (its content is ${type})`);
  if (/^(?:text\/html|application\/xhtml\+xml)$/.test(type)) return 'html';
  if (isText(head)) return 'text';
  const advice = type.startsWith('image/') ? 'an image needs OCR' : 'only PDF, DOCX, HTML and text are read';
  throw new Fault('extract.unsupported', `the file is ${type}; ${advice}`);
}

function placed(pages: string[], gap: number): JsonObject[] {
  let end = -gap;
  return pages.map((text, index) => {
    const start = end + gap;
    end = start + text.length;
    return { number: index + 1, text, start, end };
  });
}
