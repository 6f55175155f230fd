// A backtracking search cannot be interrupted, so a regular expression runs here only once its worst case is paid for.

import { bail } from './frame.js';

/** The most ways in which a part of a pattern can be tried at one place in this text. */
type Ways = (text: string) => number;

const group = /\((?:\?(?::|<?[=!]|<\w+>))?/;
const assertion = /[$^]|\\[bB]/;
const oneCharacter =
  /\[(?:[^\\\]]|\\.)*\]|\\(?:[dDsSwWfnrtv]|x[\da-fA-F]{2}|u(?![dD])[\da-fA-F]{4}|[!-/:-@[-`{-~])|[^\\()[\]{}|*+?\ud800-\udfff]/;
const property = /\\[pP]\{[\w=]+\}/;
const repetition = /(?:[*+?]|\{\d+(?:,\d*)?\})\??/;
/** Runs shorter than this are not looked for, as there would be many. */
const shortRun = 8;

/**
 * Gives the most steps that searching all of a text can take. Bails on what it cannot bound, such as a repeated group
 * or a backreference, and on rare syntax.
 */
export function worstCaseOf(source: string, flags: string): (text: string) => number {
  if (/[^gimsu]/.test(flags)) bail();
  // These can match within a surrogate pair, where V8 and QuickJS disagree.
  if (flags.includes('u') && /\\B|\(\?<?!/.test(source)) bail();
  let rest = source;
  let length = 1;

  function take(token: RegExp): string | undefined {
    const found = token.exec(rest);
    if (found?.index !== 0) return undefined;
    rest = rest.slice(found[0].length);
    length++;
    return found[0];
  }

  function alternatives(): Ways {
    const sequences: Ways[][] = [];
    do {
      const terms: Ways[] = [];
      while (!/^(?:[|)]|$)/.test(rest)) terms.push(term());
      sequences.push(terms);
    } while (take(/\|/));
    return (text) => sequences.reduce((sum, terms) => sum + terms.reduce((ways, of) => ways * of(text), 1), 0);
  }

  function term(): Ways {
    if (take(assertion)) return () => 1;
    if (take(group)) {
      const inner = alternatives();
      take(/\)/);
      return take(/\?\??/) ? (text) => inner(text) + 1 : inner;
    }
    const character = (flags.includes('u') ? take(property) : undefined) ?? take(oneCharacter) ?? bail();
    const repeated = take(repetition);
    if (!repeated) return () => 1;
    if (repeated.startsWith('?')) return () => 2;
    const runs = new RegExp(`${character}{${shortRun},}`, `g${flags.replace('g', '')}`);
    return (text) => (text.match(runs) ?? []).reduce((most: number, run) => Math.max(most, run.length + 1), shortRun);
  }

  const ways = alternatives();
  return (text) => (text.length + 1) * length * ways(text);
}
