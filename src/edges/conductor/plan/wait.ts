import type { Verdict } from '../../../core/commands/settle.js';
import type { Json } from '../../../value/json.js';
import type { Scope } from '../../../value/scope.js';
import { toText } from '../../../value/stringify.js';
import { objectOf, type Task } from '../definition/model.js';
import { payloadBytesMax } from '../expression/template.js';
import { codes } from '../run.js';
import { actionOf } from './action.js';
import { idOf, type Steps, type Unit } from './unit.js';

const durationPattern =
  /^(?:(\d+) ?(?:days?|d) ?)?(?:(\d+) ?(?:hours?|hrs?|h) ?)?(?:(\d+) ?(?:minutes?|mins?|m) ?)?(?:(\d+) ?(?:seconds?|secs?|s))?$/i;
const datePattern = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d)(?: (\S+))?)?$/;

/** WAIT and HUMAN: a task that an update ends, or its time. */
export function waitSteps(unit: Unit, task: Task): Steps {
  const id = idOf(unit, task);
  const expiry = (scope: Scope): { at: number; verdict: Verdict } | undefined => {
    const { scheduledAt = 0, output } = scope.traces?.get(id) ?? {};
    const at = task.type === 'WAIT' ? endOfWait(scope.given, scheduledAt) : undefined;
    if (typeof at === 'string')
      return { at: 0, verdict: { type: 'fail', error: { code: codes.terminal, message: at } } };
    return at === undefined ? undefined : { at, verdict: { type: 'output', result: objectOf(output) } };
  };
  return [actionOf(unit, task, { awaits: { direct: true, expiry, resultBytesMax: payloadBytesMax }, leased: true })];
}

/** Gives a time, nothing for a wait without one, or what is wrong. */
export function endOfWait(input: Json | undefined, from: number): number | string | undefined {
  const [duration, until] = ['duration', 'until'].map((key) => toText(objectOf(input)[key] ?? '').trim());
  if (duration && until) return 'a WAIT task takes duration or until, not both';
  if (until) return timeOf(until) ?? 'until must be yyyy-MM-dd, optionally with HH:mm and then a zone';
  if (!duration) return undefined;
  const match = durationPattern.exec(duration.replace(/\s+/g, ' '));
  if (!match) return 'duration must be as in "1d 2h 3m 4s" or "10 seconds"';
  const seconds = [86_400, 3600, 60, 1].reduce((sum, size, index) => sum + size * Number(match[index + 1] ?? 0), 0);
  return from + Math.min(seconds, 2 ** 31) * 1000;
}

function timeOf(text: string): number | undefined {
  const [, day, time = '00:00', zone] = datePattern.exec(text) ?? [];
  const wall = Date.parse(`${day}T${time}Z`);
  if (Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(`${day}`)) return undefined;
  if (!zone) return Date.parse(`${day}T${time}`);
  // Offsets and the American abbreviations, and otherwise a zone by its name.
  const plain = /^(?:(?:GMT|UTC)?[+-]\d\d:?\d\d|GMT|UTC|Z|[ECMP][SD]T)$/.test(zone);
  if (plain) return Date.parse(`${day} ${time} ${zone}`) || undefined;
  try {
    const format = new Intl.DateTimeFormat('sv', { timeZone: zone, dateStyle: 'short', timeStyle: 'short' });
    const offsetAt = (moment: number) => Date.parse(`${format.format(moment)}Z`) - moment;
    return wall - offsetAt(wall - offsetAt(wall));
  } catch {
    return undefined;
  }
}
