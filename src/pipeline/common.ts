import type { Node, Step } from '../core/plan.js';
import type { Work } from '../engine/action.js';
import { excerpt } from '../value/excerpt.js';
import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import { toText } from '../value/stringify.js';
import { type Place, withNames } from './expressions.js';
import type { StepSettings } from './schema.js';
import type { Unit } from './unit.js';

/** What a step's kind adds to the keys that all steps have. */
export type Body<Each = Node<Work>> = Each extends Step ? Omit<Each, keyof Step> : never;

export function compileCommon(unit: Unit, settings: StepSettings, at: Path, before: Place): Step {
  const { expressions } = unit;
  const { id, when, pick, expect, warn, into, onError } = settings;
  const afterwards = withNames(before, ['result', 'output']);
  const warning = warn === undefined ? undefined : expressions.template(warn, [...at, 'warn'], afterwards, 'allow');
  const picked =
    pick === undefined ? undefined : expressions.template(pick, [...at, 'pick'], withNames(before, ['result']), 'omit');
  if (typeof pick === 'string' && picked?.constant) {
    unit.source.mistake(
      [...at, 'pick'],
      `"pick" must read the result; did you mean "\${result.${pick.replace(/^result\./, '')}}"?`,
    );
  }
  const holds = expect === undefined ? undefined : expressions.condition(expect, [...at, 'expect'], afterwards);
  return {
    id,
    when: when === undefined ? undefined : expressions.condition(when, [...at, 'when'], before),
    pick: picked && ((scope) => blame('pick', () => picked.evaluate(scope) as Json, scope.result)),
    expect:
      holds &&
      ((scope) => {
        if (!blame('expect', () => holds(scope)))
          throw new Fault('expect', `expect: ${String(expect).trim()} is false`);
      }),
    warn:
      warning &&
      ((scope) => {
        const text = blame('warn', () => warning.evaluate(scope));
        return text ? excerpt(toText(text), 200) : undefined;
      }),
    into,
    onError,
  };
}

function blame<Value>(key: string, evaluate: () => Value, result?: Json): Value {
  try {
    return evaluate();
  } catch (error) {
    if (!(error instanceof Fault) || error.code !== 'expression') throw error;
    const unparsed = typeof result === 'string' && /^\s*[{[]/.test(result);
    throw new Fault(
      key,
      `${key}: ${error.message}${unparsed ? '; the result is text, so an http step may need "reply: json"' : ''}`,
    );
  }
}
