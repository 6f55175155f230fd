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
    // The parser's message quotes the text, so it would keep failures from being counted together.
    throw Object.assign(new Fault('input.json', 'the record is not valid JSON'), { cause: error });
  }
}
