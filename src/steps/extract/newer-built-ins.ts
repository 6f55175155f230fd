// PDF.js counts on these, and Node.js 20 lacks them. Only the reader process loads this.

type Test = (value: unknown) => unknown;

function supply(target: object, members: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(members))
    if (!(name in target)) Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

const iteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()));

supply(globalThis, { Iterator: { prototype: iteratorPrototype } });
supply(iteratorPrototype, {
  filter(this: Iterable<unknown>, test: Test) {
    return [...this].filter(test).values();
  },
  find(this: Iterable<unknown>, test: Test) {
    return [...this].find(test);
  },
  some(this: Iterable<unknown>, test: Test) {
    return [...this].some(test);
  },
  toArray(this: Iterable<unknown>) {
    return [...this];
  },
});
supply(Math, { sumPrecise: (numbers: Iterable<number>) => [...numbers].reduce((sum, each) => sum + each, 0) });
supply(ArrayBuffer.prototype, {
  transferToFixedLength(this: ArrayBuffer, length: number) {
    return this.slice(0, length);
  },
});

export {};
