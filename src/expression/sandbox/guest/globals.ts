/** What every global scope has. Runs inside QuickJS, so it can import nothing. */
export function installGlobals(random: () => number): void {
  const ignore = () => {};
  Object.assign(globalThis, { console: { log: ignore, debug: ignore, info: ignore, warn: ignore, error: ignore } });
  // Without this accessor, `__proto__` is a key like any other.
  Reflect.deleteProperty(Object.prototype, '__proto__');
  Math.random = random;
}
