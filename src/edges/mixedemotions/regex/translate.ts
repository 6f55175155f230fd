import { type CharacterSet, complement, formatSet, intersection, namedSet, withOtherCase } from './character-set.js';

export class PatternError extends Error {}

const controls: Record<string, number> = { t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 };
const terminators: CharacterSet = [0xa, 0xd, 0x85, 0x2028, 0x2029].map((point) => [point, point]);
const terminator = formatSet(terminators);
const outsideCrLf = '(?!(?<=\\r)\\n)';
/** In Java 8, `\b` knows the letters of every script, though `\w` does not. */
const letter = '[\\p{L}\\p{Nd}\\p{Mn}_]';
const boundary = `(?<=${letter})(?!${letter})|(?<!${letter})(?=${letter})`;

/** A Java pattern as a JavaScript one for the `u` flag, in which group N is named `gN`. Throws a PatternError. */
export function translatePattern(pattern: string): { source: string; groups: number } {
  const unquoted = pattern.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (whole, quoted?: string) =>
    quoted === undefined ? whole : Array.from(quoted, (each) => `\\x{${each.codePointAt(0)?.toString(16)}}`).join(''),
  );
  const translator = new Translator(unquoted);
  return { source: translator.whole(), groups: translator.groupNames.length };
}

class Translator {
  readonly groupNames: (string | undefined)[] = [];
  #flags = '';
  #depth = 0;
  #atomics = 0;
  #lookingBehind = false;

  constructor(private rest: string) {}

  whole(): string {
    const source = this.#alternatives();
    if (this.rest !== '') throw new PatternError('a ")" closes nothing');
    return source;
  }

  #take(token: RegExp): RegExpExecArray | null {
    const found = token.exec(this.rest);
    if (found) this.rest = this.rest.slice(found[0].length);
    return found;
  }

  #skipComments(): void {
    if (this.#flags.includes('x')) this.#take(/^(?:[ \t-\r]|#.*)*/);
  }

  #alternatives(): string {
    let source = '';
    for (this.#skipComments(); this.rest !== '' && this.rest[0] !== ')'; this.#skipComments()) {
      const atom = this.#take(/^\|/)?.[0] ?? this.#atom();
      this.#skipComments();
      const [, count, manner = ''] = (atom !== '|' && this.#take(/^([*+?]|\{\d+(?:,\d*)?\})([?+]?)/)) || [];
      if (count === undefined) source += atom;
      else source += manner === '+' ? this.#atomic(`(?:${atom})${count}`) : `(?:${atom})${count}${manner}`;
    }
    return source;
  }

  #atom(): string {
    if (this.#take(/^\(/)) return this.#group();
    if (/^[*+?{]/.test(this.rest))
      throw new PatternError(`"${this.rest[0]}" has nothing to repeat; escape it if it is text`);
    if (this.#take(/^\./)) return formatSet(complement(this.#flags.includes('s') ? [] : terminators));
    const anchor = this.#take(/^(?:[$^]|\\[AGzZbBR])/)?.[0];
    if (anchor) return this.#anchor(anchor);
    const reference = this.#take(/^\\(?:([1-9])|k<(\w+)>)/);
    if (!reference) return formatSet(this.#member());
    let number = reference[2] ? this.groupNames.indexOf(reference[2]) + 1 : Number(reference[1]);
    if (reference[1] && /^\d/.test(this.rest) && number * 10 + Number(this.rest[0]) <= this.groupNames.length)
      number = number * 10 + Number(this.#take(/^\d/)?.[0]);
    if (number === 0 || number > this.groupNames.length)
      throw new PatternError(`${reference[0]} names no earlier group`);
    if (this.#flags.includes('i')) throw new PatternError('a backreference under (?i) is not supported');
    return `\\k<g${number}>`;
  }

  #anchor(anchor: string): string {
    const multiline = this.#flags.includes('m');
    if (anchor === '\\z') return '$';
    if (anchor === '\\b') return `(?:${boundary})`;
    if (anchor === '\\B') return `(?!${boundary})`;
    if (anchor === '\\R') return `(?:\\r\\n|${formatSet(namedSet('v') as CharacterSet)})`;
    if (anchor === '^' && multiline) return `(?:^|(?<=${terminator})${outsideCrLf})(?!$)`;
    if (anchor !== '$' && anchor !== '\\Z') return '^';
    const lineEnd = anchor === '$' && multiline ? `${terminator}|$` : `(?:\\r\\n|${terminator})?$`;
    // At the very end no group can tell looking from taking, and taking needs no backtracking engine.
    const isLast = this.#depth === 0 && /^(?:\||$)/.test(this.rest);
    return isLast ? `(?:${lineEnd})` : `(?=${lineEnd})${outsideCrLf}`;
  }

  #group(): string {
    const outer = { flags: this.#flags, lookingBehind: this.#lookingBehind };
    const [, on = '', off = '', end] = this.#take(/^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])/) ?? [];
    const unknown = /[^imsux]/.exec(on + off)?.[0];
    if (unknown) throw new PatternError(`the flag (?${unknown}) is not supported`);
    this.#flags = [...new Set(this.#flags + on)].filter((flag) => !off.includes(flag)).join('');
    if (end === ')') return '';
    let opening = end ? '?:' : this.#take(/^\?(?:<?[=!]|>)/)?.[0];
    this.#lookingBehind ||= opening?.startsWith('?<') === true;
    opening ??= `?<g${this.groupNames.push(this.#take(/^\?<([a-zA-Z][a-zA-Z\d]*)>/)?.[1])}>`;
    if (++this.#depth > 100) throw new PatternError('its groups are nested too deeply');
    const inner = this.#alternatives();
    this.#depth--;
    if (!this.#take(/^\)/)) throw new PatternError('a "(" is never closed');
    ({ flags: this.#flags, lookingBehind: this.#lookingBehind } = outer);
    return opening === '?>' ? this.#atomic(inner) : `(${opening}${inner})`;
  }

  /** A lookahead never gives back what it matched. */
  #atomic(inner: string): string {
    if (this.#lookingBehind) throw new PatternError('a possessive or atomic part of a lookbehind is not supported');
    const name = `a${this.#atomics++}`;
    return `(?=(?<${name}>${inner}))\\k<${name}>`;
  }

  /** A character, a class in brackets or a named class; within brackets, also a range. */
  #member(inBrackets = false): CharacterSet {
    if (this.#take(/^\[/)) return this.#brackets();
    const named = this.#take(/^\\(?:([dwshv])|p(?:\{([^}]*)\}|(\w)))/i);
    if (named) {
      const set = namedSet(named[1]?.toLowerCase() ?? named[2] ?? named[3] ?? '');
      if (!set) throw new PatternError(`the class ${named[0]} is not supported`);
      return /^\\[A-Z]/.test(named[0]) ? complement(set) : set;
    }
    const first = this.#character();
    const last = inBrackets && this.#take(/^-(?![[\]]|$)/) ? this.#character() : first;
    if (last < first) throw new PatternError('a range in brackets runs backwards');
    const set: CharacterSet = [[first, last]];
    return this.#flags.includes('i') ? withOtherCase(set, this.#flags.includes('u')) : set;
  }

  #brackets(): CharacterSet {
    if (++this.#depth > 100) throw new PatternError('its brackets are nested too deeply');
    const negated = this.#take(/^\^/);
    let allowed = complement([]);
    let members: CharacterSet | undefined;
    // The first member may be a "]".
    for (this.#skipComments(); members === undefined || !this.#take(/^\]/); this.#skipComments()) {
      if (this.rest === '') throw new PatternError('a "[" is never closed');
      if (members && this.#take(/^&&(?!\])/)) [allowed, members] = [intersection(allowed, members), undefined];
      members ??= [];
      members.push(...this.#member(true));
    }
    this.#depth--;
    const set = intersection(allowed, members);
    return negated ? complement(set) : set;
  }

  #character(): number {
    const pair = this.#take(/^\\u([dD][89abAB][\da-fA-F]{2})\\u([dD][c-fC-F][\da-fA-F]{2})/);
    if (pair) return String.fromCharCode(Number(`0x${pair[1]}`), Number(`0x${pair[2]}`)).codePointAt(0) as number;
    const hex = this.#take(/^\\(?:x([\da-fA-F]{2})|x\{((?:10|[\da-fA-F])?[\da-fA-F]{1,4})\}|u([\da-fA-F]{4}))/);
    if (hex) return Number.parseInt(hex[1] ?? hex[2] ?? hex[3] ?? '', 16);
    const [, octal, control, name] = this.#take(/^\\(?:0([0-3]?[0-7]{1,2})|c(.)|([tnfrae]))/) ?? [];
    if (octal) return Number.parseInt(octal, 8);
    if (control) return control.charCodeAt(0) ^ 0x40;
    if (name) return controls[name] as number;
    const plain = this.#take(/^(?:\\([^a-zA-Z\d])|([^\\]))/u);
    if (!plain) throw new PatternError(`"${this.rest.slice(0, 2)}" is not a known escape`);
    return (plain[1] ?? plain[2])?.codePointAt(0) as number;
  }
}
