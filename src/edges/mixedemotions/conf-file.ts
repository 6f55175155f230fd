import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { isCredentialName } from '../../http/secrets.js';
import { type Mistake, nearest } from '../../pipeline/mistakes.js';
import type { Environment } from '../../pipeline/services.js';
import { formatBytes } from '../../value/limits.js';
import { type Members, resolveFields, type Setting } from './hocon/resolve.js';
import { HoconError, type Position, parseFields } from './hocon/syntax.js';

const fileBytesMax = 256 * 1024;
const top: Position = { line: 1, column: 1 };

/** What there is to say of a pipeline file and its service files, gathered so that it is all said at once. */
export interface Findings {
  mistakes: Mistake[];
  notices: string[];
}

/** The file's bytes, or why there are none. */
export async function readConfBytes(file: string): Promise<Buffer | string> {
  try {
    const found = await stat(file);
    if (!found.isFile()) return `${file} is not a file`;
    return found.size > fileBytesMax ? `${file} is larger than ${formatBytes(fileBytesMax)}` : await readFile(file);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' ? `there is no file ${file}` : `cannot read ${file} (${code})`;
  }
}

/** One HOCON file, read by dotted keys. A value that does not fit is noted as a mistake, and reads as absent. */
export class ConfFile {
  readonly source: string;
  /** False if it did not parse, which is noted. */
  readonly usable: boolean;
  readonly #root: Members;

  constructor(
    readonly file: string,
    bytes: Buffer,
    env: Environment,
    private readonly findings: Findings,
  ) {
    this.source = new TextDecoder().decode(bytes);
    const root = this.#parse(isUtf8(bytes), env);
    this.usable = root !== undefined;
    this.#root = root ?? new Map();
  }

  has(key: string): boolean {
    return this.#find(key) !== undefined;
  }

  /** The spelling that the file uses, the main one first. */
  spelling(key: string, alias: string): string {
    return this.has(key) || !this.has(alias) ? key : alias;
  }

  /** Notes each of the keys that is absent. */
  require(keys: string[], reason = ''): void {
    for (const key of keys.filter((each) => !this.has(each))) {
      const cut = key.lastIndexOf('.');
      const block = cut === -1 ? { value: this.#root, at: top } : this.#find(key.slice(0, cut));
      const others = block?.value instanceof Map ? [...block.value.keys()] : [];
      const near = nearest(key.slice(cut + 1), others);
      const misspelt = near !== undefined && near.toLowerCase() === key.slice(cut + 1).toLowerCase() && near;
      const hint = misspelt && !key.endsWith(misspelt) ? `; "${misspelt}" differs from it in case` : '';
      this.mistakeAt(block?.at ?? top, `${key}: this key is required${reason}${hint}`);
    }
  }

  text(key: string): string | undefined {
    return this.#textOf(key, this.#find(key));
  }

  number(key: string, wanted: string, fits: (value: number) => boolean): number | undefined {
    const text = this.text(key)?.trim();
    if (text === undefined) return undefined;
    if (/^\d+(?:\.\d+)?(?:e[+-]?\d{1,2})?$/i.test(text) && fits(Number(text))) return Number(text);
    this.mistake(key, `this must be ${wanted}`);
    return undefined;
  }

  texts(key: string): { text: string; at: Position }[] {
    const value = this.#find(key)?.value ?? [];
    if (!Array.isArray(value)) this.mistake(key, 'this must be a list, as in ["one", "two"]');
    return (Array.isArray(value) ? value : []).flatMap((element) => {
      const text = this.#textOf(key, element);
      return text === undefined ? [] : [{ text, at: element.at }];
    });
  }

  /** A block of texts, in the order written. */
  pairs(key: string): [string, string][] | undefined {
    const value = this.#find(key)?.value;
    if (value instanceof Map)
      return Array.from(value)
        .filter(([, member]) => member.value !== null)
        .map(([name, member]) => [name, this.#textOf(`${key}.${name}`, member) ?? '']);
    if (value !== undefined) this.mistake(key, 'this must be a block, as in { name = "text" }');
    return undefined;
  }

  /** From the required keys `ip` and `port` under a prefix. */
  address(prefix: string): URL | undefined {
    this.require([`${prefix}ip`, `${prefix}port`]);
    const host = this.text(`${prefix}ip`)?.trim();
    const isPort = (value: number) => Number.isInteger(value) && value >= 1 && value <= 65_535;
    const port = this.number(`${prefix}port`, 'a whole number from 1 to 65535', isPort);
    if (host === undefined) return undefined;
    const bracketed = isIPv6(host) ? `[${host}]` : host;
    const url = /^(?:\[.*\]|[^\s/\\:@?#]+)$/.test(bracketed) && URL.parse(`http://${bracketed}:${port ?? 80}`);
    if (!url) this.mistake(`${prefix}ip`, 'this must be a host name or an IP address, with no scheme, port or path');
    return url && port !== undefined ? url : undefined;
  }

  mistake(key: string, message: string): void {
    this.mistakeAt(this.#find(key)?.at ?? top, `${key}: ${message}`);
  }

  notice(key: string, message: string): void {
    this.#noticeAt(this.#find(key)?.at ?? top, `${key}: ${message}`);
  }

  mistakeAt({ line, column }: Position, message: string): void {
    const text = this.source.split(/\r\n|\r|\n/)[line - 1] ?? '';
    // A credential may be written out in a URL or a body. And what is absent has no line to show.
    const hidden = text.split(/[^\w-]+/).some(isCredentialName) || /: this key is required|^one of/.test(message);
    this.findings.mistakes.push({ file: this.file, line, column, message, text: hidden ? undefined : text });
  }

  #noticeAt({ line, column }: Position, message: string): void {
    this.findings.notices.push(`${this.file}:${line}:${column}: ${message}`);
  }

  #parse(isText: boolean, env: Environment): Members | undefined {
    const mistake = (at: Position, message: string) => this.mistakeAt(at, message);
    if (!isText) {
      const line = this.source.split('\ufffd', 1)[0]?.split('\n').length ?? 1;
      const message = 'this is not UTF-8 text; save the file as UTF-8';
      this.findings.mistakes.push({ file: this.file, line, column: 1, message });
      return undefined;
    }
    try {
      const fields = parseFields(this.source, { mistake, notice: (at, message) => this.#noticeAt(at, message) });
      return fields && resolveFields(fields, env, mistake);
    } catch (error) {
      if (!(error instanceof HoconError)) throw error;
      mistake(error.at, error.message);
      return undefined;
    }
  }

  /** As in HOCON, null takes a key away. */
  #find(key: string): Setting | undefined {
    let found: Setting | undefined = { value: this.#root, at: top };
    for (const name of key.split('.')) found = found?.value instanceof Map ? found.value.get(name) : undefined;
    return found?.value === null ? undefined : found;
  }

  #textOf(key: string, setting: Setting | undefined): string | undefined {
    if (setting === undefined || typeof setting.value === 'string') return setting?.value as string | undefined;
    const found = setting.value === null ? 'null' : Array.isArray(setting.value) ? 'a list' : 'a block';
    this.mistakeAt(setting.at, `${key}: this must be text or a number, not ${found}`);
    return undefined;
  }
}
