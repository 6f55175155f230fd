import type * as z from 'zod';
import { httpKeys } from '../steps/http/http.js';
import { describeType, isObject, type Json } from '../value/json.js';
import { getPath, type Path } from '../value/path.js';
import { nearest, suggest } from './mistakes.js';
import { commonKeys } from './schema.js';
import type { Source } from './source.js';

type Issue = z.core.$ZodIssue;

const typeNames: Record<string, string> = {
  string: 'text',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/** Checks a file against a schema. Throws a DefinitionError that says where each mistake is and how to mend it. */
export function validate<Schema extends z.ZodType>(
  source: Source,
  schema: Schema,
  value = source.value,
): z.output<Schema> {
  const result = schema.safeParse(value, {
    // An issue does not say which keys would have been right, so they travel as its message.
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? Object.keys((issue.inst as z.ZodObject).shape).join(' ') : undefined,
  });
  if (result.success) return result.data;
  report(source, result.error.issues, []);
  source.throwMistakes();
  throw result.error;
}

function report(source: Source, issues: readonly Issue[], base: Path): void {
  // A misspelt key is one mistake, not also a missing one.
  const misspelt = new Set(
    issues.flatMap((issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => [...issue.path, nearest(key, issue.message.split(' '))].join('.'))
        : [],
    ),
  );
  for (const issue of issues) {
    const path = [...base, ...(issue.path as Path)];
    const value = getPath(source.value, path);
    if (issue.code === 'unrecognized_keys') {
      const known = issue.message.split(' ');
      for (const key of issue.keys) {
        const advice = placeFor(key, path, value) ?? suggest(key, known, 'the keys here are');
        source.mistakeInKey([...path, key], `unknown key "${key}"${advice}`);
      }
    } else if (value === undefined && path.length > 0) {
      if (!misspelt.has(issue.path.join('.')))
        source.mistakeInKey(path.slice(0, -1), `${nameOf(path)} is missing here`);
    } else if (issue.code === 'invalid_union') reportUnion(source, issue.errors, path, value);
    else source.mistake(path, `${nameOf(path)} ${explain(issue, value)}`);
  }
}

/** For a key that is indented one level too far, or too little. */
function placeFor(key: string, path: Path, holder: Json | undefined): string | undefined {
  const inStep = typeof path.at(-2) === 'number' && typeof path.at(-1) === 'string';
  if (inStep && commonKeys.includes(key)) return `; it belongs to the step, beside "${path.at(-1)}"`;
  return isObject(holder) && 'http' in holder && httpKeys.includes(key) ? '; it belongs within "http"' : undefined;
}

/** Speaks of the form that the value was evidently meant to have. */
function reportUnion(source: Source, forms: Issue[][], path: Path, value: Json | undefined): void {
  const isOtherForm = ([issue]: Issue[]) =>
    issue?.path.length === 0 &&
    (issue.code === 'invalid_type' || (issue.code === 'invalid_value' && typeof value !== 'string'));
  const meant = forms.find((form) => !isOtherForm(form));
  const takesBoolean = forms.some(([issue]) => issue?.code === 'invalid_type' && issue.expected === 'boolean');
  if (takesBoolean && /^(?:yes|no|on|off)$/i.test(String(value))) {
    source.mistake(path, `${nameOf(path)} does not take "${value}"; write true or false`);
    return;
  }
  if (meant) {
    report(source, meant, path);
    return;
  }
  const expected = new Set(forms.map(([issue]) => (issue ? expectation(issue) : '')));
  source.mistake(path, `${nameOf(path)} must be ${[...expected].join(' or ')}, not ${describe(value)}`);
}

function explain(issue: Issue, value: Json | undefined): string {
  if (issue.code === 'invalid_type') return `must be ${expectation(issue)}, not ${describe(value)}`;
  if (issue.code === 'invalid_value') {
    const guess = nearest(String(value), issue.values.map(String));
    return `must be ${expectation(issue)}${guess ? `; did you mean "${guess}"?` : ''}`;
  }
  if (issue.code === 'too_small') {
    return issue.origin === 'array' || issue.origin === 'string'
      ? 'must not be empty'
      : `must be at least ${issue.minimum}`;
  }
  if (issue.code !== 'too_big') return issue.message;
  return `must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`;
}

function expectation(issue: Issue): string {
  if (issue.code === 'invalid_value') return issue.values.join(', ').replace(/, (?=[^,]*$)/, ' or ');
  return issue.code === 'invalid_type' ? (typeNames[issue.expected] ?? issue.expected) : issue.message;
}

function describe(value: Json | undefined): string {
  const type = describeType(value);
  return { 'an object': 'a mapping', 'a string': 'text', null: 'empty' }[type] ?? type;
}

function nameOf(path: Path): string {
  const key = path.findLast((step) => typeof step === 'string');
  if (key === undefined) return 'a pipeline';
  return typeof path.at(-1) === 'number' ? `each of "${key}"` : `"${key}"`;
}
