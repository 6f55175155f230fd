import { ExactNumber, type Json, numberMark } from './json.js';

const markedNumber = new RegExp(`"${numberMark}([^"]*)"`, 'g');
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what JSON escapes
const needsEscaping = /["\\\0-\x1f\ud800-\udfff]/;

const longTextMin = 256;
/** Past this many members, the native printer is the faster, but for exact numbers. */
const shortListMax = 16;
const rememberedMax = 2048;
const rememberedLengthMax = 12 * 1024 * 1024;

/**
 * Escaping long text is most of the cost of printing, and a document's text is printed again for the store, for each
 * request and for the output. So recent texts are remembered, each in a slot that a few of its characters choose.
 */
const texts: string[] = new Array(rememberedMax).fill('');
const quotedTexts: string[] = new Array(rememberedMax).fill('');
let rememberedLength = 0;
const labels = new Map<string, string>();

/** Compact JSON, exactly as `JSON.stringify` gives it but for exact numbers. It is always valid Unicode. */
export function stringify(value: Json | object): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null)
    return typeof value === 'number' && !Number.isFinite(value) ? 'null' : `${value}`;
  if (Array.isArray(value)) {
    if (value.length > shortListMax && !value.some((each) => each instanceof ExactNumber))
      return stringifyNatively(value);
    let text = '[';
    for (let index = 0; index < value.length; index++)
      text += (index === 0 ? '' : ',') + stringify(value[index] ?? null);
    return `${text}]`;
  }
  if (value instanceof ExactNumber) return value.text;
  let text = '';
  for (const key in value) {
    const member = (value as Record<string, Json | undefined>)[key];
    if (member !== undefined) text += `${text === '' ? '{' : ','}${labelOf(key)}${stringify(member)}`;
  }
  return text === '' ? '{}' : `${text}}`;
}

export function stringifyNatively(value: Json, indent?: number): string {
  const text = JSON.stringify(value, null, indent);
  return text.includes(numberMark) ? text.replace(markedNumber, '$1') : text;
}

/** A value where only text fits: a string as it is, anything else as JSON. */
export function toText(value: Json): string {
  return typeof value === 'string' ? value : stringify(value);
}

/** The same few keys come up in every value. */
function labelOf(key: string): string {
  let label = labels.get(key);
  if (label === undefined) {
    label = `${quote(key)}:`;
    if (labels.size === rememberedMax) labels.clear();
    if (key.length < longTextMin) labels.set(key, label);
  }
  return label;
}

function quote(text: string): string {
  const { length } = text;
  if (length < longTextMin) return needsEscaping.test(text) ? JSON.stringify(text) : `"${text}"`;
  let slot = length;
  for (let sample = 1; sample < 12; sample++)
    slot = (slot * 31 + text.charCodeAt(Math.floor((length * sample) / 12))) % rememberedMax;
  if (texts[slot] !== text) {
    rememberedLength += length - (texts[slot] as string).length;
    if (rememberedLength > rememberedLengthMax) {
      texts.fill('');
      quotedTexts.fill('');
      rememberedLength = length;
    }
    texts[slot] = text;
    quotedTexts[slot] = JSON.stringify(text);
  }
  return quotedTexts[slot] as string;
}
