import { parse } from '../../value/parse.js';
import { stringify } from '../../value/stringify.js';
import {
  bail,
  computed,
  elementWork,
  entries,
  type Frame,
  lengthOf,
  type Primitive,
  primitive,
  spend,
  text,
  truthy,
} from './frame.js';
import { measure } from './measure.js';
import { same } from './operators.js';

export type Builtin = (frame: Frame, args: unknown[]) => unknown;
export type Method = (frame: Frame, receiver: unknown, args: unknown[]) => unknown;
export type Callback = (element: unknown, index: number) => unknown;

/** Functions by their dotted names. */
export const builtins = new Map<string, Builtin>([
  ['Array.isArray', (_, [value]) => Array.isArray(value)],
  ['Boolean', (_, [value]) => truthy(value)],
  ['Date.now', (frame) => Math.trunc(frame.scope.clock)],
  ['JSON.parse', parseJson],
  ['JSON.stringify', printJson],
  ['Object.entries', (frame, [value]) => entries(frame, value)],
  ['Object.keys', (frame, [value]) => entries(frame, value).map(([key]) => key)],
  ['Object.values', (frame, [value]) => entries(frame, value).map(([, member]) => member)],
  ['Number', onPrimitives(Number)],
  ['Number.isFinite', onPrimitives(Number.isFinite)],
  ['Number.isInteger', onPrimitives(Number.isInteger)],
  ['String', onPrimitives(String)],
  ['encodeURIComponent', onPrimitives(encodeURIComponent, 9)],
  ...(['abs', 'ceil', 'floor', 'max', 'min', 'round', 'trunc'] as const).map(
    (name) => [`Math.${name}`, onPrimitives(Math[name])] as const,
  ),
]);

/** List methods that take a function. */
export const iterators = new Map<string, (list: unknown[], callback: Callback) => unknown>([
  ['map', (list, callback) => list.map(callback)],
  ...(['every', 'filter', 'find', 'findIndex', 'some'] as const).map(
    (name) =>
      [name, (list: unknown[], callback: Callback) => list[name]((each, at) => truthy(callback(each, at)))] as const,
  ),
]);

/** The work of each string method, from the lengths of the string and of its first argument. */
const stringWork = {
  at: () => 0,
  charAt: () => 0,
  slice: () => 0,
  substring: () => 0,
  startsWith: () => 0,
  endsWith: () => 0,
  trim: (length) => length,
  trimStart: (length) => length,
  trimEnd: (length) => length,
  toLowerCase: (length) => length * 3,
  toUpperCase: (length) => length * 3,
  includes: searchWork,
  indexOf: searchWork,
  split: (length, sought) => searchWork(length, sought) + length * 4,
} satisfies Record<string, (length: number, sought: number) => number>;

const listMethods: Record<string, (frame: Frame, list: unknown[], args: unknown[]) => unknown> = {
  at: (frame, list, args) => list.at(primitives(frame, args)[0] as number),
  slice: (frame, list, args) => {
    spend(frame, list.length * 2);
    return list.slice(...(primitives(frame, args) as number[]));
  },
  includes: (frame, list, args) => indexOf(frame, list, args) !== -1,
  indexOf,
  join: (frame, list, [separator]) => {
    const between = separator === undefined ? ',' : text(frame, separator);
    spend(frame, list.length * (elementWork + between.length));
    return list.map((element) => text(frame, element ?? '')).join(between);
  },
};

/** The method of strings or lists with this name. */
export function findMethod(name: string): Method {
  const work = Object.hasOwn(stringWork, name) ? stringWork[name as keyof typeof stringWork] : undefined;
  const ofList = Object.hasOwn(listMethods, name) ? listMethods[name] : undefined;
  if (!work && !ofList) bail();
  const ofString = String.prototype[name as keyof typeof stringWork];
  return (frame, receiver, args) => {
    if (ofList && Array.isArray(receiver)) return ofList(frame, receiver, args);
    if (!work || typeof receiver !== 'string') bail();
    spend(frame, work(receiver.length, lengthOf(args[0])));
    return Reflect.apply(ofString, receiver, primitives(frame, args));
  };
}

/** At worst a search compares much of what it seeks at every position. */
function searchWork(length: number, sought: number): number {
  return length * (1 + sought / 16);
}

function indexOf(frame: Frame, list: unknown[], args: unknown[]): number {
  if (args.length !== 1) bail();
  spend(frame, list.length * elementWork);
  return list.findIndex((element) => same(frame, element, args[0]));
}

function primitives(frame: Frame, args: unknown[], workPerCharacter = 1): Primitive[] {
  return args.map((arg) => {
    spend(frame, lengthOf(arg) * workPerCharacter);
    return primitive(arg);
  });
}

function onPrimitives(apply: (...args: never[]) => unknown, workPerCharacter?: number): Builtin {
  return (frame, args) => computed(apply(...(primitives(frame, args, workPerCharacter) as never[])));
}

function parseJson(frame: Frame, args: unknown[]): unknown {
  const [json] = args;
  if (args.length !== 1 || typeof json !== 'string') bail();
  spend(frame, json.length * 4);
  try {
    return parse(json);
  } catch {
    return bail();
  }
}

function printJson(frame: Frame, args: unknown[]): unknown {
  const [value] = args;
  if (args.length !== 1) bail();
  if (value === undefined) return undefined;
  const { characters, tooDeep } = measure(frame, value);
  if (tooDeep) bail();
  spend(frame, characters * 2);
  return stringify(value as object);
}
