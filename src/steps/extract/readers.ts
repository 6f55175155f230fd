import './newer-built-ins.js';
import { markedEncoding } from '../../formats/input/encoding.js';
import { Fault } from '../../value/fault.js';
import type { Kind, Order } from './protocol.js';

/** What PDF.js only logs even when it is strict, though text is lost by it. */
const lossWarning =
  /(?:Invalid stream|Filter ".*" is not supported|loadFont - |(?:Unknown block type|Bad encoding) in flate).*/;

/** The converter takes these for inline, and would join their words to the next. */
const lineElements = (
  'tr dt dd caption figure figcaption address details summary fieldset legend ' +
  'option button textarea center hgroup menu dialog'
).split(' ');

/** Each gives the text page by page. */
export const readers: Record<Kind, (order: Order) => AsyncIterable<string>> = {
  async *pdf({ bytes, lenient }) {
    const { getDocumentProxy } = await import('unpdf');
    // Left to itself, PDF.js passes over what it cannot read, and text would be missing without a word.
    let loss: string | undefined;
    const listen = (line: string) => {
      loss ??= lossWarning.exec(line)?.[0];
    };
    Object.assign(console, { warn: listen, info: listen });
    const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 5, stopAtErrors: !lenient });
    try {
      for (let number = 1; number <= pdf.numPages; number++) {
        const page = await pdf.getPage(number);
        const { items } = await page.getTextContent();
        page.cleanup();
        if (loss && !lenient) throw new Error(`${loss}; "lenient" passes over that`);
        yield items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : '')).join('');
      }
    } finally {
      await pdf.loadingTask.destroy();
    }
  },

  async *docx({ bytes, allowEmpty }) {
    const { default: mammoth } = await import('mammoth');
    let text = '';
    // Its own plain text drops line and page breaks, which would join words.
    const transformDocument = (document: WordElement) => {
      text = wordText(document, document.notes);
      if (!allowEmpty && text.trim() === '' && hasPicture(document))
        throw new Fault('extract.noText', 'the DOCX has pictures and no text: it is probably a scan, and needs OCR');
      return { ...document, children: [] };
    };
    await mammoth.convertToHtml({ buffer: Buffer.from(bytes) }, { transformDocument });
    yield* text.split('\f');
  },

  async *html({ bytes, encoding }) {
    const { convert } = await import('html-to-text');
    const start = Buffer.from(bytes.subarray(0, 2048)).toString('latin1');
    // A page that can say so in ASCII is not UTF-16.
    const declared = /<meta[^>]+charset\s*=\s*["']?(?!utf-16)([\w-]+)/i.exec(start)?.[1];
    const selectors = [
      ...['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((selector) => ({ selector, options: { uppercase: false } })),
      ...['img', 'head', 'title', 'template', 'noscript', 'svg'].map((selector) => ({ selector, format: 'skip' })),
      ...['td', 'th'].map((selector) => ({ selector, format: 'inlineSurround', options: { suffix: '\t' } })),
      ...lineElements.map((selector) => ({
        selector,
        format: 'block',
        options: { leadingLineBreaks: 1, trailingLineBreaks: 1 },
      })),
      { selector: 'a', options: { ignoreHref: true } },
    ];
    // By default it cuts a long page short.
    const limits = { maxInputLength: Number.MAX_SAFE_INTEGER };
    yield convert(decode(bytes, encoding ?? declared), { wordwrap: false, selectors, limits }).replace(/\t+$/gm, '');
  },

  async *text({ bytes, encoding }) {
    yield* decode(bytes, encoding)
      .replace(/\f\s*$/, '')
      .split('\f');
  },
};

interface WordElement {
  type: string;
  value?: string;
  breakType?: string;
  children?: WordElement[];
  notes?: { resolve(reference: WordElement): { body: WordElement[] } | null };
}

function hasPicture({ type, children = [] }: WordElement): boolean {
  return type === 'image' || children.some(hasPicture);
}

function wordText(element: WordElement, notes: WordElement['notes']): string {
  const { type, children = [] } = element;
  if (type === 'text') return element.value ?? '';
  if (type === 'tab') return '\t';
  if (type === 'break') return element.breakType === 'page' ? '\f' : '\n';
  if (type === 'noteReference') {
    const note = notes?.resolve(element)?.body.map((part) => wordText(part, undefined).trim());
    return note ? ` [${note.join(' ')}]` : '';
  }
  const parts = children.map((child) => wordText(child, notes));
  if (type === 'tableRow') return `${parts.map((cell) => cell.trim().replace(/\n+/g, ' ')).join('\t')}\n`;
  return parts.join('') + (type === 'paragraph' ? '\n\n' : type === 'table' ? '\n' : '');
}

function decode(bytes: Uint8Array, label: string | undefined): string {
  const encoding = markedEncoding(bytes) ?? label ?? 'UTF-8';
  try {
    // Unless it streams, Node.js 20 reads windows-1252 as Latin-1.
    const decoder = new TextDecoder(encoding, { fatal: true });
    return (decoder.decode(bytes, { stream: true }) + decoder.decode()).replace(/\r\n?/g, '\n');
  } catch {
    throw new Fault('extract.encoding', `the text is not valid ${encoding}; name its "encoding", such as windows-1252`);
  }
}
