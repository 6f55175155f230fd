import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { toText } from '../value/stringify.js';

/** Text on its way into bytes. A lone surrogate has none, and would silently turn into U+FFFD. */
export function wellFormed(text: string, place: string): string {
  if (text.isWellFormed()) return text;
  throw new Fault('request', `${place} holds a lone surrogate, which only a JSON body can carry`);
}

export function encodeComponent(value: Json, place: string): string {
  return encodeURIComponent(wellFormed(toText(value), place));
}

/** For a query or a form. A list repeats its name, and null leaves it out. */
export function encodePair(name: string, value: Json | undefined): string[] {
  const values = (Array.isArray(value) ? value : [value ?? null]).filter((each) => each !== null);
  return values.map((each) => `${encodeComponent(name, 'a name')}=${encodeComponent(each, `"${name}"`)}`);
}

/** Text that a pipeline's author wrote into a URL: what is encoded already stays as it is. */
export function encodeLiteral(text: string): string {
  return text.replace(/[^\w\-.~!$&'()*+,;=:@/?%[\]]+/g, (run) => encodeComponent(run, 'the URL'));
}

/** Beyond ASCII, a header carries UTF-8. Nothing can carry a line break, which would begin another header. */
export function encodeHeader(name: string, value: Json): string {
  const text = toText(value);
  if (/^[\t -~]*$/.test(text)) return text;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what a header cannot hold
  if (/[\0-\x08\n-\x1f\x7f]/.test(text)) {
    throw new Fault('request', `header "${name}" cannot hold a line break or control character`);
  }
  return Buffer.from(wellFormed(text, `header "${name}"`)).toString('latin1');
}

/** Why a pipeline cannot set this header, if it cannot. */
export function objectionToHeader(name: string): string | undefined {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return `"${name}" is not a valid header name`;
  if (/^proxy-authorization$/i.test(name)) return 'a proxy\'s user and password go in its URL, under "proxy"';
  const managed = /^(?:content-length|transfer-encoding|keep-alive|upgrade|expect)$/i.test(name);
  return managed ? `the header "${name}" is set by the connection itself; remove it` : undefined;
}

export function withQuery(path: string, query: string): string {
  return query === '' ? path : `${path}${path.includes('?') ? '&' : '?'}${query}`;
}
