// Java's collections, as far as scripts use them.

export class Optional<Value> {
  readonly #value: Value | undefined;

  constructor(value: Value | undefined) {
    this.#value = value ?? undefined;
  }

  isPresent(): boolean {
    return this.#value !== undefined;
  }

  get(): Value {
    return this.orElseThrow();
  }

  orElse<Other>(other: Other): Value | Other {
    return this.#value ?? other;
  }

  orElseThrow(makeError: () => unknown = () => new Error('No value present')): Value {
    if (this.#value === undefined) throw makeError();
    return this.#value;
  }
}

/** Lazy, as Java's is. */
export class Stream<Element> implements Iterable<Element> {
  readonly #source: Iterable<Element>;

  constructor(source: Iterable<Element>) {
    this.#source = source;
  }

  [Symbol.iterator](): Iterator<Element> {
    return this.#source[Symbol.iterator]();
  }

  forEach(visit: (element: Element) => void): void {
    for (const element of this) visit(element);
  }

  flatMap<Result>(expand: (element: Element) => Iterable<Result> | null): Stream<Result> {
    return new Stream(flatten(this, expand));
  }

  filter(test: (element: Element) => unknown): Stream<Element> {
    return this.flatMap((element) => (test(element) ? [element] : []));
  }

  map<Result>(convert: (element: Element) => Result): Stream<Result> {
    return this.flatMap((element) => [convert(element)]);
  }

  anyMatch(test: (element: Element) => unknown): boolean {
    for (const element of this) if (test(element)) return true;
    return false;
  }

  allMatch(test: (element: Element) => unknown): boolean {
    return !this.anyMatch((element) => !test(element));
  }

  noneMatch(test: (element: Element) => unknown): boolean {
    return !this.anyMatch(test);
  }

  findFirst(): Optional<Element> {
    const [first] = this;
    return new Optional(first);
  }

  count(): number {
    return this.toArray().length;
  }

  toArray(): Element[] {
    return [...this];
  }

  toList(): List<Element> {
    return listOf(this);
  }
}

function* flatten<Element, Result>(source: Iterable<Element>, expand: (element: Element) => Iterable<Result> | null) {
  for (const element of source) yield* expand(element) ?? [];
}

export abstract class Collection<Element> implements Iterable<Element> {
  abstract [Symbol.iterator](): Iterator<Element>;
  abstract size(): number;

  isEmpty(): boolean {
    return this.size() === 0;
  }

  forEach(visit: (element: Element) => void): void {
    for (const element of this) visit(element);
  }

  stream(): Stream<Element> {
    return new Stream(this);
  }

  iterator(): { hasNext(): boolean; next(): Element } {
    const iterator = this[Symbol.iterator]();
    let ahead: IteratorResult<Element> | undefined;
    const peek = () => {
      ahead ??= iterator.next();
      return ahead;
    };
    return {
      hasNext: () => !peek().done,
      next() {
        const { done, value } = peek();
        if (done) throw new Error('There is no next element');
        ahead = undefined;
        return value;
      },
    };
  }
}

export function checkIndex(index: number, size: number): number {
  if (Number.isInteger(index) && index >= 0 && index < size) return index;
  throw new RangeError(`Index ${index} out of bounds for length ${size}`);
}

/** Read-only, and also indexed as an array is. */
export class List<Element> extends Collection<Element> {
  [index: number]: Element;
  length = 0;

  constructor(elements: Iterable<Element> = []) {
    super();
    for (const element of elements) this[this.length++] = element;
  }

  [Symbol.iterator](): Iterator<Element> {
    return Array.prototype.values.call(this);
  }

  size(): number {
    return this.length;
  }

  get(index: number): Element {
    return this[checkIndex(index, this.length)] as Element;
  }

  contains(element: Element): boolean {
    return Array.prototype.includes.call(this, element);
  }

  toArray(): Element[] {
    return [...this];
  }

  override toString(): string {
    return `[${this.toArray().join(', ')}]`;
  }
}

export function listOf<Element>(elements: Iterable<Element>): List<Element> {
  return Object.freeze(new List(elements));
}
