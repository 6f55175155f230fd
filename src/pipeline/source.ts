import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { parse } from '../value/parse.js';
import type { Path } from '../value/path.js';
import { DefinitionError, type Mistake, shownLengthMax } from './mistakes.js';
import { explainYamlError, findMisreadings } from './quoting.js';

const jsonNumber = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** A YAML or JSON file that can say where each of its values stands, and collects what is wrong with them. */
export class Source {
  readonly text: string;
  readonly value: Json;
  readonly #mistakes: Mistake[] = [];
  readonly #lines = new LineCounter();
  readonly #document: Document;

  /** Throws a DefinitionError if the text does not parse, or parses as something other than was meant. */
  constructor(
    readonly file: string,
    saved: string,
    { uniqueKeys = true } = {},
  ) {
    // YAML allows a bare CR as a line end, and the parser does not.
    const text = saved.replace(/\r(?!\n)/g, '\n');
    this.text = text;
    const document = parseDocument(text, { lineCounter: this.#lines, merge: true, uniqueKeys, prettyErrors: false });
    this.#document = document;
    // Later errors are mostly echoes of the first.
    const [error] = [...document.errors, ...document.warnings].sort((first, second) => first.pos[0] - second.pos[0]);
    for (const { offset, message } of error ? [explainYamlError(text, error)] : findMisreadings(text, document)) {
      this.#add(offset, message);
    }
    this.throwMistakes();
    visit(document, {
      Scalar: (role, node) => {
        if (role === 'key' && typeof node.value === 'number') node.value = node.source;
        if (typeof node.value !== 'number') return;
        if (jsonNumber.test(node.source ?? '')) node.value = parse(node.source as string);
        else if (!Number.isFinite(node.value)) this.#add(node.range?.[0] ?? 0, 'JSON cannot hold this number');
      },
      Alias: (_role, node, ancestors) => {
        const target = node.resolve(document);
        if (!target)
          this.#add(node.range?.[0] ?? 0, `no anchor "&${node.source}" comes before this; quote it if it is text`);
        else if (ancestors.includes(target)) this.#add(node.range?.[0] ?? 0, 'this alias stands inside its own anchor');
      },
    });
    this.throwMistakes();
    try {
      this.value = document.toJS();
    } catch (thrown) {
      this.#add(0, messageOf(thrown));
      throw new DefinitionError(this.#mistakes);
    }
  }

  /** Notes a mistake at the value that a path leads to, or at the first `needle` within that value. */
  mistake(path: Path, message: string, needle?: string): void {
    const { key, node } = this.#find(path);
    const [start, end] = node?.range ?? key?.range ?? [0, 0];
    const found = needle === undefined ? -1 : this.text.slice(start, end).indexOf(needle);
    this.#add(start + Math.max(0, found), message);
  }

  mistakeInKey(path: Path, message: string): void {
    const { key, node } = this.#find(path);
    this.#add((key ?? node)?.range?.[0] ?? 0, message);
  }

  /** Whether the value is written without quotes. */
  isPlain(path: Path): boolean {
    const { node } = this.#find(path);
    return isScalar(node) && node.type === 'PLAIN';
  }

  throwMistakes(): void {
    if (this.#mistakes.length === 0) return;
    const sorted = this.#mistakes.toSorted((first, second) => first.line - second.line || first.column - second.column);
    throw new DefinitionError(sorted);
  }

  #add(offset: number, message: string): void {
    const { line, col: column } = this.#lines.linePos(offset);
    if (this.#mistakes.some((other) => other.line === line && other.column === column && other.message === message))
      return;
    const text = this.text.slice(offset - column + 1).split(/\r?\n/, 1)[0] ?? '';
    // A credential may be written out in the file.
    const hidden =
      text.length > shownLengthMax || /authorization|cookie|secret|passw|token|key["']?\s*:|:\/\/[^/]*@/i.test(text);
    this.#mistakes.push({ file: this.file, line, column, message, text: hidden ? undefined : text });
  }

  /** As far along the path as the file goes. */
  #find(path: Path): { key: Located | undefined; node: Located | undefined } {
    let key: unknown;
    let node: unknown = this.#document.contents;
    for (const step of path) {
      const container = isAlias(node) ? node.resolve(this.#document) : node;
      if (isSeq(container) && isNode(container.items[Number(step)])) {
        [key, node] = [undefined, container.items[Number(step)]];
        continue;
      }
      const pairs = isMap(container) ? container.items : [];
      const pair = pairs.findLast((each) => isScalar(each.key) && String(each.key.value) === String(step));
      if (!pair) break;
      [key, node] = [pair.key, pair.value];
    }
    return { key: isNode(key) ? key : undefined, node: isNode(node) ? node : undefined };
  }
}

type Located = { range?: [number, number, number] | null | undefined };
