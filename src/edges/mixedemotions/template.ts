import { wellFormed } from '../../http/encode.js';
import { isJsonType } from '../../http/replies.js';
import { Fault } from '../../value/fault.js';
import { getMember, type Json, type JsonObject } from '../../value/json.js';
import { stringify, toText } from '../../value/stringify.js';
import { compilePath } from './path.js';

/** Throws a Fault where the record lacks a value that the template names. */
export type Fill = (record: JsonObject) => string;

type Encode = (value: Json) => string;

const jsonNumber = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

export function textOf(value: Json): string {
  return Array.isArray(value) ? value.map(textOf).join(',') : toText(value);
}

/** Literal text and names in turn. */
function piecesOf(template: string): string[] {
  // Each "${" after the last brace would be searched to the end in vain.
  const end = template.lastIndexOf('}') + 1;
  const pieces = template.slice(0, end).split(/\$\{([^}]*)\}/);
  return pieces.with(-1, pieces.at(-1) + template.slice(end));
}

/** @param key The configuration key, for messages. */
export function compileText(template: string, key: string): Fill {
  return compile(piecesOf(template), key, () => textOf);
}

/** The path and query. */
export function compileTarget(template: string): Fill {
  const pieces = piecesOf(`/${template.replace(/^\/+/, '')}`)
    // The author's text is left alone, but for what no request line can carry.
    .map((piece, index) => (index % 2 === 1 ? piece : piece.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent)));
  let inPath = false;
  let inQuery = false;
  const fill = compile(pieces, 'requestUrl', (before) => {
    inQuery ||= before.includes('?');
    inPath ||= !inQuery;
    const space = inQuery ? '+' : '%20';
    return (value) => formEncode(value, space);
  });
  if (!inPath) return fill;
  return (record) => {
    const target = fill(record);
    // Servers resolve these however they are encoded, so the value would leave its place.
    if (/^[^?]*\/\.\.?(?:[/?]|$)/.test(target))
      throw new Fault('request', 'a segment of the path would be "." or ".."');
    return target;
  };
}

export function compileBody(template: string, contentType: string): Fill {
  if (template === '') return stringify;
  const pieces = piecesOf(template);
  if (isJsonType(contentType)) return compileJson(pieces);
  if (/^application\/x-www-form-urlencoded\s*(?:;|$)/i.test(contentType))
    return compile(pieces, 'body', () => (value) => formEncode(value, '+'));
  return compile(pieces, 'body', () => (value) => wellFormed(textOf(value), 'the body'));
}

function compileJson(pieces: string[]): Fill {
  let allInStrings = true;
  let inString = false;
  const fill = compile(pieces, 'body', (before) => {
    if (before.replace(/\\./gs, '').split('"').length % 2 === 0) inString = !inString;
    allInStrings &&= inString;
    return inString ? (value) => stringify(textOf(value)).slice(1, -1) : bareJson;
  });
  // Escaped text cannot break a body that is valid with any text in its place.
  const sample = pieces.map((piece, index) => (index % 2 === 1 ? 'x' : piece)).join('');
  if (pieces.length === 1 || (allInStrings && isJson(sample))) return fill;
  return (record) => {
    const body = fill(record);
    if (isJson(body)) return body;
    throw new Fault(
      'request',
      'body: with this record it is not valid JSON; if it is not meant to be, set contentType',
    );
  };
}

function bareJson(value: Json): string {
  if (Array.isArray(value)) return stringify(value).slice(1, -1);
  return typeof value === 'string' && jsonNumber.test(value) ? value : stringify(value);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** As Java's URLEncoder does it. */
function formEncode(value: Json, space: '+' | '%20'): string {
  const encoded = encodeURIComponent(wellFormed(textOf(value), 'a value')).replace(
    /[!'()~]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return space === '+' ? encoded.replaceAll('%20', '+') : encoded;
}

/**
 * @param pieces Literal text and names in turn.
 * @param encoderAfter Chooses how each value in turn is written, given the literal text since the one before.
 */
function compile(pieces: string[], key: string, encoderAfter: (before: string) => Encode): Fill {
  const [head = ''] = pieces;
  const slots: { read(record: JsonObject): Json; encode: Encode; after: string }[] = [];
  for (let index = 1; index < pieces.length; index += 2) {
    const [before = '', name = '', after = ''] = pieces.slice(index - 1, index + 2);
    slots.push({ read: compileName(name, key), encode: encoderAfter(before), after });
  }
  return (record) => {
    let text = head;
    for (const { read, encode, after } of slots) text += encode(read(record)) + after;
    return text;
  };
}

function compileName(name: string, key: string): (record: JsonObject) => Json {
  const select = compilePath(name);
  return (record) => {
    let value = getMember(record, name);
    if (value === undefined) value = select(record);
    if (value === undefined) throw new Fault('template', `${key}: the record has no \${${name}}`);
    return value;
  };
}
