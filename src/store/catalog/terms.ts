import { hash } from 'node:crypto';
import { isObject, type Json } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import { storable } from '../sql.js';
import type { NewRecord } from './record.js';

// Text is cut into terms here, so both databases find the same records. A term is letters and digits alone, so nothing
// that a user writes can be syntax in a query. Its first letter says where it stood.

const places = { title: 't', sample: 's', source: 'u', anywhere: 'a' } as const;
export type Place = keyof typeof places;

export type ExactField = 'tenant' | 'public' | 'category' | 'format' | 'tag' | 'size' | 'recordCount' | 'location';

/** A term, or a combination of at least one. */
export type Match = string | { all: Match[] } | { any: Match[] };

/** Every record has it. */
export const anyRecord = 'e';

const searchedLengthMax = 16_384;
const wordLengthMax = 64;
/** A tsvector holds 1 MB. */
const termsMax = 60_000;
const unspaced = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;

/** In lower case, and without accents. */
export function wordsOf(text: string): string[] {
  const plain = text
    .slice(0, searchedLengthMax)
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase()
    .normalize('NFC');
  return plain.slice(0, searchedLengthMax).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
}

/** An English plural gives the same as its singular. Scripts without spaces give their characters, and pairs of them. */
function stemsOf(word: string): string[] {
  return word.split(unspaced).flatMap((piece, index) => {
    if (index % 2 === 1) return [...piece, ...runsOf(piece, 2)];
    const singular = piece.length > 3 ? piece.replace(/(?<![su])s$/, '') : piece;
    const stem = singular.replace(/(?<=..[ixz]|[cs]h|ss)e$/, '').replace(/(?<=..)y$/, 'i');
    return stem ? storable(stem, wordLengthMax) : [];
  });
}

function runsOf(word: string, length: number): string[] {
  const characters = [...word];
  return characters.slice(length - 1).map((_, start) => characters.slice(start, start + length).join(''));
}

export function wordIn(place: Place, word: string): Match {
  return { all: stemsOf(word).map((stem) => places[place] + stem) };
}

/** What a title must have if it is to hold this word as a part of one of its own. */
export function titlePartTerms(word: string): string[] {
  return runsOf(word, 3).map((run) => `g${run}`);
}

/** How categories, formats and tags are compared and counted. */
export function labelOf(text = ''): string {
  return storable(text.toLowerCase());
}

export function exactly(field: ExactField, value: string | number | boolean): string {
  const text = field === 'tenant' ? value : labelOf(String(value));
  return `x${hash('sha256', `${field} ${text}`).slice(0, 32)}`;
}

export function termsOf(record: NewRecord): string[] {
  const { title, description, category, format, tags = [], source = '', file } = record;
  const texts: Record<Place, string> = {
    ...{ title, source, sample: textOf(record.sample ?? null) },
    anywhere: [category, format, ...tags, file?.name, description].join(' '),
  };
  const terms = new Set([
    anyRecord,
    ...wordsOf(title).flatMap(titlePartTerms),
    ...tags.map((tag) => exactly('tag', tag)),
  ]);
  for (const field of ['tenant', 'public', 'category', 'format', 'size', 'recordCount', 'location'] as const) {
    if (record[field] !== undefined) terms.add(exactly(field, record[field]));
  }
  for (const place of Object.keys(places) as Place[])
    for (const stem of wordsOf(texts[place]).flatMap(stemsOf))
      terms.add(places[place] + stem).add(places.anywhere + stem);
  return [...terms].slice(0, termsMax);
}

function textOf(value: Json): string {
  if (Array.isArray(value)) return value.map(textOf).join(' ');
  if (isObject(value)) return textOf(Object.entries(value));
  return value === null ? '' : toText(value);
}
