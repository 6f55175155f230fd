import { type Document, isScalar, visit, type YAMLError } from 'yaml';

interface Finding {
  offset: number;
  message: string;
}

const wantsQuotes = 'put the whole value in quotes';

/** YAML's own message, unless the line holds a `${...}` that is the likelier cause. */
export function explainYamlError(text: string, error: YAMLError): Finding {
  const offset = error.pos[0];
  const lineStart = text.lastIndexOf('\n', offset - 1) + 1;
  const line = text.slice(lineStart).split('\n', 1)[0] ?? '';
  const openings = Array.from(line.matchAll(/\$\{/g), ({ index }) => lineStart + index);
  const opening = openings.findLast((at) => at <= offset) ?? openings[0];
  if (error.code === 'MULTIPLE_DOCS')
    return { offset, message: 'a file holds one pipeline; remove the "---" and what follows' };
  if (error.code === 'DUPLICATE_KEY')
    return { offset, message: 'this key stands twice; is a "- " missing before a new step?' };
  if (opening === undefined || /INDENT/.test(error.code)) return { offset, message: `bad YAML: ${error.message}` };
  if (error.code === 'BAD_DQ_ESCAPE') {
    return {
      offset,
      message: 'within double quotes YAML takes the backslash for itself; use single quotes, or write it twice',
    };
  }
  if (
    /^[^#]*?(?::|^\s*-)\s+["']/.test(line.slice(0, opening - lineStart)) &&
    !/\$\{/.test(line.replace(/"[^"]*"|'[^']*'/g, ''))
  ) {
    const fix = 'use one kind of quotes around the value and the other kind inside ${...}';
    return { offset, message: `bad YAML: ${error.message}; ${fix}` };
  }
  const expression = /^\$\{[^}]*\}/.exec(text.slice(opening, lineStart + line.length))?.[0] ?? '${...}';
  return { offset: opening, message: `YAML misreads ${expression} here; ${wantsQuotes}, as in ${quoted(expression)}` };
}

/** Places where valid YAML has cut or changed an expression. */
export function findMisreadings(text: string, document: Document): Finding[] {
  const findings: Finding[] = [];
  visit(document, {
    Pair(_role, { key, value }) {
      const range = (key as { range?: number[] } | null)?.range ?? [0];
      const offset = range[0] as number;
      if (!isScalar(key)) {
        findings.push({ offset, message: 'a key must be text; an expression is written "${...}", in quotes' });
      } else if (String(key.value).includes('${')) {
        const message = /\$\{[^}]*$/.test(String(key.value))
          ? `YAML cut this \${...} at ": " and took it for a key; ${wantsQuotes}`
          : 'a key cannot hold an expression; build the object in one, as in "${{ [doc.name]: 1 }}"';
        findings.push({ offset, message });
      } else if (isScalar(value) && value.range?.[0] === value.range?.[1])
        cutByComment(text, range[1] as number, findings);
    },
    Scalar(role, { type, value, range }) {
      if (role === 'key' || !range || range[0] === range[1]) return;
      if (type === 'PLAIN') cutByComment(text, range[1], findings, String(value));
      // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what YAML makes of \b, \f, \v, \0, \a and \e
      if (type === 'QUOTE_DOUBLE' && /\$\{[^}]*[\0\x07\b\v\f\x1b]/.test(String(value))) {
        const message = 'within double quotes YAML takes the backslash in this ${...} for itself; use single quotes';
        findings.push({ offset: range[0], message });
      }
    },
  });
  return findings;
}

/** `Issue #${doc.id}` is valid YAML for "Issue". */
function cutByComment(text: string, end: number, findings: Finding[], value = ''): void {
  const [, gap = '', comment] = /^(:?[ \t]+)(#.*)/.exec(text.slice(end, end + 2000)) ?? [];
  if (comment === undefined) return;
  const unclosed = value.split('{').length > value.split('}').length && value.includes('${') && comment.includes('}');
  if (!unclosed && !/^#(?:[^\s#].*)?\$\{/.test(comment)) return;
  const message = `YAML takes " #" for the start of a comment, which cuts this value's \${...}; ${wantsQuotes}`;
  findings.push({ offset: end + gap.length, message });
}

function quoted(text: string): string {
  return /["\\]/.test(text) ? `'${text.replaceAll("'", "''")}'` : `"${text}"`;
}
