import { compileTemplate } from '../../src/expression/template.js';
import { Fault } from '../../src/value/fault.js';
import { defaultLimits } from '../../src/value/limits.js';

/** The time limit is long so that a busy machine fails no test. */
export function optionsWith({ missing = 'error', salt = 'salt', ...limits } = {}) {
  return { missing, salt, limits: { ...defaultLimits, expressionMs: 30_000, ...limits } };
}

export function scopeOf(doc, others = {}) {
  return { doc, clock: Date.UTC(2024, 1, 29, 12), seed: 'seed', ...others };
}

export function evaluate(value, doc = {}, options = {}) {
  return compileTemplate(value, optionsWith(options)).evaluate(scopeOf(doc));
}

/** The same expression, in a form that only the sandbox evaluates. */
export function sandboxed(expression) {
  return `\${(() => (${expression}))()}`;
}

export function faultOf(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof Fault) return { code: error.code, message: error.message };
    throw error;
  }
  throw new Error('expected a Fault');
}
