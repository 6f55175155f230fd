import type { Evaluate, WaitNode } from '../core/plan.js';
import { parseDuration } from '../value/duration.js';
import { Fault, messageOf } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { asName } from '../value/name.js';
import type { Path } from '../value/path.js';
import type { Place } from './expressions.js';
import type { ControlSettings } from './schema.js';
import type { Unit } from './unit.js';

const zonedTime = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[+-]\d\d:?\d\d)$/;

type Settings = ControlSettings['wait'];

export function compileWait(
  unit: Unit,
  settings: Settings,
  at: Path,
  place: Place,
): Pick<WaitNode, 'until' | 'signal' | 'fallback'> {
  const { source, expressions } = unit;
  const { signal, timeout } = settings;
  for (const key of signal === undefined ? (['timeout', 'default'] as const) : (['for', 'until'] as const)) {
    if (settings[key] === undefined) continue;
    const advice =
      signal === undefined ? `"${key}" goes with "signal"` : `with "signal", write "timeout" in place of "${key}"`;
    source.mistakeInKey([...at, key], advice);
  }
  if (signal === undefined) return { until: compileTime(unit, settings, at, place) };
  if (settings.default !== undefined && timeout === undefined)
    source.mistakeInKey([...at, 'default'], '"default" needs "timeout"');
  const name = expressions.template(signal, [...at, 'signal'], place, 'error');
  const fallback =
    settings.default === undefined
      ? undefined
      : expressions.template(settings.default, [...at, 'default'], place, 'omit');
  return {
    signal: (scope) => asName(name.evaluate(scope), 'signal'),
    until: timeout === undefined ? undefined : (scope) => scope.clock + timeout,
    fallback: fallback && ((scope) => fallback.evaluate(scope) as Json),
  };
}

function compileTime(unit: Unit, settings: Settings, at: Path, place: Place): Evaluate<number> {
  const key = settings.for === undefined ? 'until' : 'for';
  if ((settings.for === undefined) === (settings.until === undefined)) {
    unit.source.mistake(at, '"wait" takes one of "for", "until" and "signal"');
    return () => 0;
  }
  const template = unit.expressions.template(settings[key] as Json, [...at, key], place, 'error');
  const until: Evaluate<number> = (scope) => {
    const value = template.evaluate(scope);
    return key === 'for' ? scope.clock + readDuration(value) : readTime(value);
  };
  try {
    if (template.constant) until({ clock: 0, seed: '' });
  } catch (error) {
    unit.source.mistake([...at, key], messageOf(error));
  }
  return until;
}

function readDuration(value: Json | undefined): number {
  const ms = typeof value === 'string' ? parseDuration(value) : undefined;
  if (ms === undefined)
    throw new Fault('expression', '"for" must be a time with its unit, such as 30s or "${doc.delay}s"');
  return ms;
}

/** A time without a zone would mean different moments on different machines. */
function readTime(value: Json | undefined): number {
  const time = typeof value === 'string' && zonedTime.test(value) ? Date.parse(value) : value;
  if (typeof time === 'number' && time >= 1e11 && time <= 8.64e15) return time;
  throw new Fault(
    'expression',
    '"until" must be a time with its zone, such as 2030-01-31T09:00:00Z, or milliseconds since 1970',
  );
}
