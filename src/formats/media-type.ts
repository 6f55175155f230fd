import { markedEncoding } from './input/encoding.js';

export const unknownType = 'application/octet-stream';
export const docxType = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';

/** How much of a file's start tells its type. */
export const headBytes = 64 * 1024;

const textTypes = new Map(
  Object.entries({
    csv: 'text/csv',
    tsv: 'text/tab-separated-values',
    json: 'application/json',
    jsonl: 'application/x-ndjson',
    ndjson: 'application/x-ndjson',
    html: 'text/html',
    htm: 'text/html',
    xhtml: 'application/xhtml+xml',
    xml: 'application/xml',
    svg: 'image/svg+xml',
    md: 'text/markdown',
    markdown: 'text/markdown',
    txt: 'text/plain',
    yaml: 'application/yaml',
    yml: 'application/yaml',
    eml: 'message/rfc822',
  }),
);

export function extensionOf(name = ''): string {
  return /[^/]\.([a-z\d]{1,8})$/i.exec(name)?.[1]?.toLowerCase() ?? '';
}

export function isText(head: Buffer): boolean {
  if (markedEncoding(head)) return true;
  const start = head.toString('latin1', 0, 4096);
  if (/^(?:\s*%PDF-|\{\\rtf)/.test(start) || start.slice(0, 1024).includes('\0')) return false;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: text has few of these
  return (start.match(/[\0-\x08\x0e-\x1a\x1c-\x1f]/g)?.length ?? 0) <= start.length / 32;
}

export function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

/** The encoding that a file is said to have, in a field or in its type, if that is a known one other than UTF-8. */
export function charsetOf(file: { charset?: string | undefined; mediaType?: string | undefined }): string | undefined {
  const label = (file.charset ?? /;\s*charset="?([\w-]+)/i.exec(file.mediaType ?? '')?.[1])?.toLowerCase();
  return label && !/^(?:utf-?8|(?:us-)?ascii)$/.test(label) && isEncoding(label) ? label : undefined;
}

/** The start of a text, whatever its bytes. */
export function textOf(head: Buffer, encoding?: string): string {
  return new TextDecoder(markedEncoding(head) ?? encoding).decode(head, { stream: true });
}

/**
 * Bytes go by their signature. Text has none, so it goes by what its source says, its name, and last its look.
 * @param declared Such as a server's `Content-Type`.
 */
export async function mediaTypeOf(head: Buffer, name: string | undefined, declared?: string): Promise<string> {
  const bare = declared?.split(';', 1)[0]?.trim().toLowerCase();
  const said = bare && !/^(?:text\/plain|\w+\/octet-stream)$/.test(bare) ? bare : undefined;
  const extension = extensionOf(name);
  if (isText(head)) {
    // Windows gives CSV files the type of a spreadsheet.
    const plausible = said && /^text\/|json|xml$|yaml|javascript|^message\//.test(said) ? said : undefined;
    return plausible ?? textTypes.get(extension) ?? lookOf(textOf(head.subarray(0, 4096)).trimStart());
  }
  const pdfAt = head.subarray(0, 1024).indexOf('%PDF-');
  if (pdfAt === 0) return 'application/pdf';
  const { fileTypeFromBuffer } = await import('file-type');
  // It throws where a structure runs on past the head.
  const found = (await fileTypeFromBuffer(head).catch(() => undefined))?.mime;
  // A Word file's telling entry may lie anywhere in the archive.
  if (isZip(head) && (found ?? 'application/zip') === 'application/zip')
    return extension === 'docx' || said === docxType ? docxType : 'application/zip';
  // A PDF may have other bytes before it, but so has one that lies in an archive.
  return found ?? (pdfAt > 0 ? 'application/pdf' : (said ?? unknownType));
}

export function isZip(head: Buffer): boolean {
  return ['PK\x03\x04', 'PK\x05\x06'].includes(head.toString('latin1', 0, 4));
}

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

function lookOf(text: string): string {
  if (text.startsWith('<')) {
    if (/<(?:!doctype html|html|head|body)[\s>]/i.test(text.slice(0, 1024))) return 'text/html';
    if (/^<[?!a-z]/i.test(text)) return 'application/xml';
  }
  if (/^\{.*\}\s*\n\s*\{/.test(text)) return 'application/x-ndjson';
  return /^(?:\{\s*["}]|\[\s*[[\]{"])/.test(text) ? 'application/json' : 'text/plain';
}
