import { fc } from '../support/fuzz.js';

export const numberText = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.0{0,8}\d{1,18})?([eE][+-]?\d{1,3})?$/),
  fc.stringMatching(/^-?(0|[1-9]\d{0,7})(\.0{0,7}\d{1,7})?$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
);

const awkwardUnit = fc.constantFrom(...'"\\\0\u0001\n[{,1.0e-é😀\u2028', '\ud800', '\udfff');
export const anyString = fc.oneof(fc.string({ unit: awkwardUnit }), fc.string({ unit: awkwardUnit, minLength: 256 }));

/** No key is a list index, as JavaScript puts those first. */
const key = fc.oneof(
  fc.constantFrom('__proto__', 'constructor', 'toJSON', '$blob', ''),
  fc.string({ unit: awkwardUnit }).map((text) => `${text}k`),
);

/** Compact JSON, with numbers in every spelling. */
export const jsonText = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    numberText,
    fc.constantFrom('null', 'true', 'false'),
    anyString.map((text) => JSON.stringify(text)),
    fc.array(tie('value'), { maxLength: 20, size: 'max' }).map((elements) => `[${elements}]`),
    fc
      .uniqueArray(fc.tuple(key, tie('value')), { selector: ([name]) => name, maxLength: 4 })
      .map((members) => `{${members.map(([name, text]) => `${JSON.stringify(name)}:${text}`)}}`),
  ),
})).value;
