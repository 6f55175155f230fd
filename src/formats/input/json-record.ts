import { Fault } from '../../value/fault.js';
import { describeType, isObject, type Json, type JsonObject } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { TextRecord } from './record.js';

const byteOrderMark = 0xfeff;

export class JsonRecord extends TextRecord {
  document(): JsonObject {
    const text = this.text();
    // Files joined with `cat` carry their marks into the middle.
    const value = parseOrFault(text.charCodeAt(0) === byteOrderMark ? text.slice(1) : text);
    if (isObject(value)) return value;
    throw new Fault('input.json', `a document must be a JSON object, not ${describeType(value)}`);
  }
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
