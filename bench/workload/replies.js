// What the stub answers. Replies depend on the request, so one given to the wrong document is noticed.
import { hashText, seededRandom } from './random.js';

export const embeddingDimensions = 1536;

export function annotationOf(step, text) {
  return { step, length: text.length, head: text.slice(0, 20) };
}

export function embeddingOf(text) {
  const random = seededRandom(hashText(text));
  // Nine decimals, as embedding services print them.
  return Array.from({ length: embeddingDimensions }, () => (Math.floor(random() * 2e8) - 1e8) / 1e9);
}

export function replyTo(path, body) {
  if (path === '/embed') return { vectors: body.input.map(embeddingOf) };
  if (path === '/many') return body.texts.map((text) => annotationOf('many', text));
  return path === '/echo' ? body : annotationOf(path.slice(1), body.text);
}

const tables = new Map();

/** The CSV file at `/files/RECORDS/NAME.csv`. Its header makes it differ from every other. */
export function fileOf(path) {
  const [, , records, name] = path.split('/');
  const record = (_, at) => `place ${at},${hashText(`${at}`) % 997},"rain, then sun"\n`;
  if (!tables.has(records)) tables.set(records, Array.from({ length: Number(records) }, record).join(''));
  return `place,amount,${name}\n${tables.get(records)}`;
}
