/**
 * Makes `JSON.parse` and `JSON.stringify` keep long integers. Runs inside QuickJS, so it can import nothing.
 * @param mark Text that no data holds, under which a long integer passes through as a string.
 */
export function installExactJson(mark: string): void {
  type Visitor = (this: unknown, key: string, value: unknown) => unknown;
  const { parse, stringify } = JSON;
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  const marked = new RegExp(`"${mark}(-?\\d+)"`, 'g');

  function markIfLong(token: string): string {
    return /^-?[1-9]\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token;
  }

  JSON.parse = (source: string, reviver?: Visitor) => {
    const text = `${source}`;
    let plain: unknown;
    try {
      plain = parse(text);
    } catch (error) {
      // QuickJS quotes the text, and messages must not differ from one document to the next.
      if (error instanceof SyntaxError && error.message !== 'stack overflow')
        error.message = 'the text is not valid JSON';
      throw error;
    }
    if (!/\d{16}/.test(text)) return reviver ? parse(text, reviver) : plain;
    return parse(text.replace(stringOrNumber, markIfLong), function (key, value) {
      const exact = typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value;
      return typeof reviver === 'function' ? reviver.call(this, key, exact) : exact;
    });
  };

  JSON.stringify = (value: unknown, replacer?: Visitor | (string | number)[] | null, space?: string | number) => {
    if (Array.isArray(replacer)) return stringify(value, replacer, space);
    let anyMarked = false;
    const markLong: Visitor = function (key, member) {
      const replaced = typeof replacer === 'function' ? replacer.call(this, key, member) : member;
      if (typeof replaced !== 'bigint') return replaced;
      anyMarked = true;
      return mark + replaced;
    };
    const text = stringify(value, markLong, space);
    return anyMarked ? text.replace(marked, '$1') : text;
  };
}
