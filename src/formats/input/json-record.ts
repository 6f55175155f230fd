import { Fault } from '../../value/fault.js';
import { describeType, isObject, type Json, type JsonObject } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { TextRecord } from './record.js';
import type { Span } from './splitter.js';

const byteOrderMark = 0xfeff;

export class JsonRecord extends TextRecord {
  constructor(
    span: Span,
    bytesMax: number,
    private readonly trailingComma = false,
  ) {
    super(span, bytesMax);
  }

  document(): JsonObject {
    const text = this.trailingComma ? withoutTrailingComma(this.text()) : this.text();
    // Files joined with `cat` carry their marks into the middle.
    const value = parseOrFault(text.charCodeAt(0) === byteOrderMark ? text.slice(1) : text);
    if (isObject(value)) return value;
    throw new Fault('input.json', `a document must be a JSON object, not ${describeType(value)}`);
  }
}

/** Looks only at the end, where a comma cannot be within a string of a valid record. */
function withoutTrailingComma(text: string): string {
  const lessComma = (part: string) => (part.endsWith(',') ? part.slice(0, -1).trimEnd() : part);
  const record = lessComma(text.trimEnd());
  if (!record.endsWith('}')) return text;
  const members = record.slice(0, -1).trimEnd();
  return members.endsWith(',') ? `${lessComma(members)}}` : record;
}

function parseOrFault(text: string): Json {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw Object.assign(new Fault('input.json', `the record is not valid JSON${reason(text, error)}`), {
      cause: error,
    });
  }
}

/** The parser's reason less any position or quoted text, which would keep failures from being counted together. */
function reason(text: string, { message }: SyntaxError): string {
  if (/[:,[] ?-?(?:NaN|Infinity) ?[,\]}\s]/.test(text)) return ': write null for NaN and Infinity';
  const general = /^([^"]+?)(?: in JSON)? at position \d+/.exec(message)?.[1];
  return general === undefined ? '' : `: ${general.charAt(0).toLowerCase()}${general.slice(1)}`;
}
