const codePointMax = 0x10ffff;

/** Code points, as ranges that include both ends. Spelled out, a class means the same to every engine. */
export type CharacterSet = [first: number, last: number][];

export function union(...sets: CharacterSet[]): CharacterSet {
  const merged: CharacterSet = [];
  for (const [first, last] of sets.flat().sort((one, other) => one[0] - other[0])) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged;
}

export function complement(set: CharacterSet): CharacterSet {
  const gaps: CharacterSet = [];
  let next = 0;
  for (const [first, last] of union(set)) {
    if (first > next) gaps.push([next, first - 1]);
    next = last + 1;
  }
  return next > codePointMax ? gaps : [...gaps, [next, codePointMax]];
}

export function intersection(one: CharacterSet, other: CharacterSet): CharacterSet {
  return complement(union(complement(one), complement(other)));
}

/** Java folds only ASCII letters, unless it is told `(?u)`. */
export function withOtherCase(set: CharacterSet, unicode: boolean): CharacterSet {
  if (unicode) return scan(new RegExp(formatSet(set), 'iu'), 0x1ffff, set);
  const letters = intersection(set, [
    [0x41, 0x5a],
    [0x61, 0x7a],
  ]);
  return union(
    set,
    letters.map(([first, last]) => [first ^ 0x20, last ^ 0x20]),
  );
}

export function formatSet(set: CharacterSet): string {
  if (set.length === 0) return `[^\\u{0}-\\u{${codePointMax.toString(16)}}]`;
  const spell = (point: number) => `\\u{${point.toString(16)}}`;
  return `[${set.map(([first, last]) => (first === last ? spell(first) : `${spell(first)}-${spell(last)}`)).join('')}]`;
}

const asciiClasses: Record<string, string> = {
  d: '0-9',
  w: '\\w',
  s: ' \\t-\\r',
  h: ' \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000',
  v: '\\n-\\r\\x85\\u2028\\u2029',
  Lower: 'a-z',
  Upper: 'A-Z',
  ASCII: '\\0-\\x7f',
  Alpha: 'a-zA-Z',
  Digit: '0-9',
  Alnum: 'a-zA-Z0-9',
  Punct: '!-\\/:-@\\[-`\\{-~',
  Graph: '!-~',
  Print: ' -~',
  Blank: ' \\t',
  Cntrl: '\\0-\\x1f\\x7f',
  XDigit: '0-9a-fA-F',
  Space: ' \\t-\\r',
};

const known = new Map<string, CharacterSet>();

/** The set of `\d`, `\w`, `\s`, `\h`, `\v` or `\p{name}`; nothing for a name that only Java knows. */
export function namedSet(name: string): CharacterSet | undefined {
  let set = known.get(name);
  if (set) return set;
  if (Object.hasOwn(asciiClasses, name)) set = scan(new RegExp(`[${asciiClasses[name]}]`), 0x3000);
  else {
    const property = name.replace(/^Is/, '').replace(/^script=/, 'sc=');
    const expression = [property, `sc=${property}`].map(propertyExpression).find(Boolean);
    set = expression && scan(expression, codePointMax);
  }
  if (set) known.set(name, set);
  return set;
}

function propertyExpression(property: string): RegExp | undefined {
  try {
    return /^[\w=]+$/.test(property) ? new RegExp(`\\p{${property}}`, 'u') : undefined;
  } catch {
    return undefined;
  }
}

function scan(oneCharacter: RegExp, last: number, also: CharacterSet = []): CharacterSet {
  const points: CharacterSet = [];
  for (let point = 0; point <= last; point++)
    if (oneCharacter.test(String.fromCodePoint(point))) points.push([point, point]);
  return union(points, also);
}
