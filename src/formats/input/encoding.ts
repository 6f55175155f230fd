import { TextDecoder } from 'node:util';
import type { Peeked } from './bytes.js';
import { Damage, lineFeed } from './splitter.js';

const byteOrderMarks = [
  { encoding: 'utf-8', mark: Buffer.of(0xef, 0xbb, 0xbf) },
  { encoding: 'utf-16le', mark: Buffer.of(0xff, 0xfe) },
  { encoding: 'utf-16be', mark: Buffer.of(0xfe, 0xff) },
];

function markOf(head: Uint8Array) {
  return byteOrderMarks.find(({ mark }) => mark.equals(head.subarray(0, mark.length)));
}

/** The encoding that a byte-order mark names. */
export function markedEncoding(head: Uint8Array): string | undefined {
  return markOf(head)?.encoding;
}

/** The text as UTF-8 with no byte-order mark. UTF-8 passes unchecked, so that a bad byte fails only its record. */
export async function* toUtf8({ head, chunks }: Peeked, label = 'utf-8'): AsyncGenerator<Buffer> {
  const marked = markOf(head);
  const decoder = createDecoder(marked?.encoding ?? label);
  if (decoder.encoding !== 'utf-8') return yield* transcode(chunks, decoder);
  let skipped = marked?.mark.length ?? 0;
  for await (const chunk of chunks) {
    yield chunk.subarray(skipped);
    skipped = Math.max(0, skipped - chunk.length);
  }
}

function createDecoder(label: string): TextDecoder {
  try {
    return new TextDecoder(label, { fatal: true });
  } catch {
    throw new Damage(`--encoding "${label}" is unknown. Use a name such as utf-8, windows-1252, utf-16le or shift_jis`);
  }
}

async function* transcode(chunks: AsyncIterable<Buffer>, decoder: TextDecoder): AsyncGenerator<Buffer> {
  const lineFeedBytes = decoder.encoding === 'utf-16le' ? 2 : 1;
  let text = '';
  try {
    for await (const chunk of chunks) {
      // A line at a time, so that all the lines before a bad byte get through and the message names the right one.
      for (let start = 0; start < chunk.length; ) {
        const found = chunk.indexOf(lineFeed, start);
        const end = found === -1 ? chunk.length : found + lineFeedBytes;
        // Without `stream`, Node.js 20 also reads windows-1252 as Latin-1, losing "€" and curly quotes.
        text += decoder.decode(chunk.subarray(start, end), { stream: true });
        start = end;
      }
      yield Buffer.from(text);
      text = '';
    }
    yield Buffer.from(decoder.decode());
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw cause;
    yield Buffer.from(text);
    const message = `the bytes are not valid ${decoder.encoding}. Repair them, or name the right encoding with --encoding`;
    throw new Damage(message, undefined, { cause });
  }
}
