import { RE2JS } from 're2js';
import { compileTemplate } from '../../../expression/template.js';
import { Fault } from '../../../value/fault.js';
import { defaultLimits } from '../../../value/limits.js';
import { PatternError, translatePattern } from './translate.js';

/** Null where there is a match in which group 1 took no part; undefined where there is no match. */
type FindGroup = (text: string) => string | null | undefined;

export interface Pattern {
  text: string;
  groups: number;
  /** Group 1 of the first match. */
  find: FindGroup;
}

/** Compiles a Java pattern so that no text can make it hang. Throws a PatternError. */
export function compilePattern(text: string): Pattern {
  const { source, groups } = translatePattern(text);
  return { text, groups, find: inLinearTime(source, groups) ?? inSandbox(source, text) };
}

/** Nothing where RE2 cannot take the pattern: it has no lookarounds, backreferences or counts past 1000. */
function inLinearTime(source: string, groups: number): FindGroup | undefined {
  let compiled: RE2JS;
  try {
    compiled = RE2JS.compile(source.replaceAll('\\u{', '\\x{'));
  } catch {
    return undefined;
  }
  return (text) => {
    const matcher = compiled.matcher(text);
    if (!matcher.find()) return undefined;
    return groups > 0 ? matcher.group(1) : null;
  };
}

function inSandbox(source: string, pattern: string): FindGroup {
  try {
    new RegExp(source, 'u');
  } catch (error) {
    throw new PatternError((error as Error).message.split(': ').at(-1)?.toLowerCase());
  }
  const code =
    '${[new RegExp(doc.source, "u").exec(doc.text)].filter(Boolean).map((match) => match.groups?.g1 ?? null)}';
  const search = compileTemplate(code, { limits: defaultLimits, missing: 'error', salt: '' });
  return (text) => {
    try {
      return (search.evaluate({ doc: { source, text }, clock: 0, seed: '' }) as (string | null)[])[0];
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const limit = `${defaultLimits.expressionMs} ms or its memory`;
      throw new Fault('limit.regex', `the regex ${pattern} backtracks too much on this text, and ran out of ${limit}`);
    }
  };
}
