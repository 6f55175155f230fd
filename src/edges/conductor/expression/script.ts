import { compileScript } from '../../../expression/script.js';
import type { Json } from '../../../value/json.js';
import { defaultLimits } from '../../../value/limits.js';
import type { Scope } from '../../../value/scope.js';
import { payloadBytesMax } from './template.js';

// A script's value is that of its last statement, and its inputs have the methods of Java's maps and lists.
const evaluator = compileScript(
  `const methods = (base, members) => Object.create(base, Object.fromEntries(
     Object.entries(members).map(([name, value]) => [name, { value, writable: true }])));
   const map = methods(Object.prototype, {
     get(key) { return Object.hasOwn(this, key) ? this[key] : null; },
     getOrDefault(key, otherwise) { return Object.hasOwn(this, key) ? this[key] : otherwise; },
     put(key, value) { this[key] = value; },
     remove(key) { delete this[key]; },
     containsKey(key) { return Object.hasOwn(this, key); },
     keySet() { return adopt(Object.keys(this)); },
     size() { return Object.keys(this).length; },
     isEmpty() { return Object.keys(this).length === 0; },
   });
   const list = methods(Array.prototype, {
     get(index) { return this[index]; },
     add(value) { this.push(value); return true; },
     contains(value) { return this.includes(value); },
     size() { return this.length; },
     isEmpty() { return this.length === 0; },
   });
   function adopt(value) {
     if (typeof value !== 'object' || value === null) return value;
     Object.values(value).forEach(adopt);
     return Object.setPrototypeOf(value, Array.isArray(value) ? list : map);
   }
   const source = item;
   globalThis.$ = /\\.(get|getOrDefault|put|remove|contains|containsKey|keySet|size|isEmpty|add)\\s*\\(/.test(source) ? adopt(input) : input;
   return (0, eval)(source);`,
  'conductor',
);

const limits = { memoryBytes: defaultLimits.scriptMemoryBytes, documentBytes: payloadBytesMax };
export const scriptMsMax = 4000;

const scopeOf = (source: string, input: Json, { clock, seed }: Scope): Scope => ({ item: source, input, clock, seed });

/** For a condition, which the job waits for. Throws a Fault. */
export function evaluateScript(source: string, input: Json, scope: Scope): Json {
  return evaluator.evaluate(scopeOf(source, input, scope), { ...limits, timeMs: defaultLimits.expressionMs }) ?? null;
}

export async function runScript(source: string, input: Json, scope: Scope, signal: AbortSignal): Promise<Json> {
  return (await evaluator.run(scopeOf(source, input, scope), { ...limits, timeMs: scriptMsMax, signal })) ?? null;
}
