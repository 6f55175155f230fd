export interface Property {
  key: string;
  value: string;
  line: number;
}

const escapes: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' };

/** Reads a Java .properties file, as `java.util.Properties` does. */
export function parseProperties(text: string): Property[] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^[ \t\f]+/, ''));
  const properties: Property[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = at + 1;
    if (/^(?:[#!]|$)/.test(lines[at] as string)) continue;
    let logical = '';
    while (continues(lines[at] ?? '')) logical += (lines[at++] as string).slice(0, -1);
    logical += lines[at] ?? '';
    const [head = '', key = ''] = /^((?:[^\\=: \t\f]|\\.)*)[ \t\f]*[=:]?[ \t\f]*/s.exec(logical) ?? [];
    properties.push({ key: unescaped(key), value: unescaped(logical.slice(head.length)), line });
  }
  return properties;
}

/** It ends in a backslash that is not itself escaped. */
function continues(line: string): boolean {
  let backslashes = 0;
  while (line.at(-1 - backslashes) === '\\') backslashes++;
  return backslashes % 2 === 1;
}

function unescaped(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, code: string | undefined, character: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (escapes[character] ?? character),
  );
}
