import { describe, expect, test } from 'vitest';
import { size } from '../../src/steps/fields.js';
import { applyChanges } from '../../src/value/change.js';
import { parseDuration } from '../../src/value/duration.js';
import { formatBytes } from '../../src/value/limits.js';
import { parse } from '../../src/value/parse.js';
import { formatPath, getPath, parsePath } from '../../src/value/path.js';
import { stringify } from '../../src/value/stringify.js';
import { fc, runs, unhurried } from '../support/fuzz.js';
import { jsonText, numberText } from '../value/json-text.js';
import { attempt, damaged, format, json, key, objectOf, soupOf, words } from './support.js';

describe('JSON', unhurried, () => {
  const tokens = fc.oneof(
    words('{ } [ ] , : " \\" \\\\ \\u "a" "a": "__proto__": - + . e E 0 1.0 true null'),
    numberText,
  );
  const repeatedKeys = fc
    .array(fc.tuple(key, fc.oneof(numberText, json.map(stringify))))
    .map((members) => `{ ${members.map(([name, text]) => `"${name}" : ${text}\r\n`)}}`);

  test('is accepted, refused and read as JSON.parse does', () => {
    const texts = fc.oneof(soupOf(tokens), damaged(repeatedKeys, tokens), damaged(jsonText, tokens));
    const agrees = fc.property(texts, (text) => {
      const [ours, native] = [parse, JSON.parse].map((read) => attempt(() => read(text), SyntaxError));
      expect(ours.error?.message).toBe(native.error?.message);
      if (!native.error) expect(JSON.stringify(JSON.parse(stringify(ours.value)))).toBe(JSON.stringify(native.value));
    });
    fc.assert(agrees, runs(300));
  });
});

describe('paths', unhurried, () => {
  const tokens = words('a b 0 7 . [ ] [0] [1] \\. \\[ constructor length');

  test('any text is refused, or names a place that can be written and read back', () => {
    const holds = fc.property(soupOf(tokens, 6), objectOf(json), json, (text, document, value) => {
      const [path, before] = [parsePath(text), stringify(document)];
      if (!path) return;
      const written = attempt(() => applyChanges(document, [{ op: 'set', path, value }]));
      if (!written.error) expect(getPath(written.value, path)).toBe(value);
      expect(stringify(document)).toBe(before);
    });
    fc.assert(holds, runs(500));
  });

  test('any key can be named, with backslashes', () => {
    const keys = fc.array(fc.oneof(fc.nat(), soupOf(tokens, 3).filter(Boolean)), { maxLength: 4 });
    const same = fc.property(keys, (path) => {
      expect(parsePath(formatPath(path))).toEqual(path.map(String));
    });
    fc.assert(same, runs(300));
  });
});

describe('durations and sizes', unhurried, () => {
  const amount = fc.oneof(
    words('0 1 1.5 007 .5 1. -1 1e3'),
    fc.nat(400).map((count) => '9'.repeat(count)),
  );

  test('a duration is refused, or is a time that can be counted exactly', () => {
    const tokens = fc.oneof(amount, words('ms s sec m min h hours d days constructor M'));
    const holds = fc.property(soupOf(tokens, 5), (text) => {
      const ms = parseDuration(text) ?? 0;
      expect(ms >= 0 && ms <= Number.MAX_SAFE_INTEGER).toBe(true);
    });
    fc.assert(holds, runs(1000));
  });

  test('a duration is the sum of its parts', () => {
    const units = { ms: 1, s: 1000, secs: 1000, minute: 60_000, m: 60_000, hours: 3_600_000, d: 86_400_000 };
    const part = fc.tuple(fc.nat(9999), fc.constantFrom('', ' '), fc.constantFrom(...Object.keys(units)));
    const sums = fc.property(fc.array(part, { minLength: 1, maxLength: 5 }), (parts) => {
      const total = parts.reduce((sum, [count, , unit]) => sum + count * units[unit], 0);
      expect(parseDuration(parts.map((each) => each.join('')).join(' '))).toBe(total);
    });
    fc.assert(sums);
  });

  test('a size is refused, or is a whole number of bytes that is written nearly as it is read', () => {
    const units = words('b B KB kb MiB GB ib TB');
    const texts = damaged(
      format((count, unit) => count + unit, amount, units),
      units,
    );
    const holds = fc.property(texts, (text) => {
      const bytes = size.safeParse(text).data ?? 1;
      expect(bytes > 0 && Number.isSafeInteger(bytes)).toBe(true);
      expect(Math.abs(size.parse(formatBytes(bytes).replace('bytes', 'B')) - bytes)).toBeLessThanOrEqual(bytes * 0.06);
    });
    fc.assert(holds, runs(500));
  });
});
