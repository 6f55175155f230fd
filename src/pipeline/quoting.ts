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
  // Both come with text that is copied from a web page.
  const noBreak = /(?<=^ *|^[ -]*\w+:|^ *-)\u00a0/.exec(line);
  if (noBreak) return { offset: lineStart + noBreak.index, message: 'this is a no-break space; type a plain one' };
  if (line.startsWith('```')) return { offset, message: 'remove the ``` lines around the pipeline' };
  if (error.code === 'TAG_RESOLVE_FAILED' && text[offset] === '!') return takenForTag(text, offset);
  if (opening === undefined || /INDENT/.test(error.code)) return { offset, message: `bad YAML: ${error.message}` };
  if (error.code === 'BAD_DQ_ESCAPE') {
    return {
      offset,
      message: 'within double quotes YAML takes the backslash for itself; use single quotes, or write it twice',
    };
  }
  const expression = expressionAt(text, opening);
  const lead = leadOf(line.slice(0, opening - lineStart));
  if (!/^["']/.test(lead)) {
    const [tail = ''] = /^[^\s,\]}]*/.exec(text.slice(opening + expression.length)) ?? [];
    const example = quoted(lead + expression + (tail.includes('{') ? '' : tail));
    return { offset: opening, message: `YAML misreads ${expression} here; ${wantsQuotes}, as in ${example}` };
  }
  const fix = expression.includes(lead.charAt(0))
    ? '; use one kind of quotes around the value and the other kind inside ${...}'
    : offset > opening && error.code === 'UNEXPECTED_TOKEN' && `; ${wantsQuotes}`;
  return { offset, message: `bad YAML: ${error.message}${fix || ''}` };
}

/** From the text before an expression on its line, the part that belongs to the same value. */
function leadOf(before: string): string {
  const withoutClosedQuotes = before.replace(/"[^"]*"|'[^']*'/g, '');
  const [lead = ''] = /(?:["'].*|(?:(?!: |- )[^,[{])*)$/.exec(withoutClosedQuotes.slice(-200)) ?? [];
  return lead.replace(/^[:\s]+/, '');
}

/** Up to its matching brace, or the end of its line. */
function expressionAt(text: string, opening: number): string {
  const [line = ''] = text.slice(opening).split(/\r?\n/, 1);
  let depth = 0;
  for (const { 0: brace, index } of line.matchAll(/[{}]/g)) {
    depth += brace === '{' ? 1 : -1;
    if (depth === 0) return line.slice(0, index + 1);
  }
  return line;
}

function takenForTag(text: string, offset: number): Finding {
  const [, inner, bare] = /^!\s*(?:["']?\$\{([^}\n]*)|([\w.]*))/.exec(text.slice(offset)) ?? [];
  const example = quoted(`\${!${inner ?? bare}}`);
  return { offset, message: `YAML takes "!" for a tag; to negate, write ${example}, and quote text that starts so` };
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
    Scalar(role, { type, value, range, tag }) {
      if (role === 'key' || !range || range[0] === range[1]) return;
      // `! ${doc.ok}` is valid YAML for the opposite of what it says.
      if (tag === '!' && String(value).includes('${'))
        findings.push(takenForTag(text, text.lastIndexOf('!', range[0])));
      if (type === 'PLAIN') cutByComment(text, range[1], findings, String(value));
      // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what YAML makes of \b, \f, \v, \0, \a and \e
      if (type === 'QUOTE_DOUBLE' && /\$\{.*[\0\x07\b\v\f\x1b].*\}/.test(String(value))) {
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
  if (!unclosed && !/^#(?!\w+: )(?:[^\s#].*)?\$\{/.test(comment)) return;
  const message = `YAML takes " #" for the start of a comment, which cuts this value's \${...}; ${wantsQuotes}`;
  findings.push({ offset: end + gap.length, message });
}

function quoted(text: string): string {
  return /["\\]/.test(text) ? `'${text.replaceAll("'", "''")}'` : `"${text}"`;
}
