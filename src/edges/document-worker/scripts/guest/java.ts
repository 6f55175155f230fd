import { checkIndex, List } from '../../model/collections.js';

class ArrayList<Element> extends List<Element> {
  constructor(initial?: Iterable<Element> | number) {
    super(typeof initial === 'number' ? [] : initial);
  }

  add(element: Element): boolean {
    this[this.length++] = element;
    return true;
  }
}

/** What scripts throw, and what `onError` is given. */
export class RuntimeException extends Error {
  override name = 'java.lang.RuntimeException';

  getMessage(): string {
    return this.message;
  }
}

class UnsupportedOperationException extends RuntimeException {
  override name = 'java.lang.UnsupportedOperationException';
}

export class InputStream {
  #rest: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#rest = bytes;
  }

  available(): number {
    return this.#rest.length;
  }

  /** The next byte, or with a buffer how many were put in it; -1 at the end. */
  read(buffer?: Uint8Array | Int8Array, offset = 0, length = (buffer?.length ?? 0) - offset): number {
    if (!buffer) return this.readNBytes(1)[0] ?? -1;
    checkIndex(offset + length, buffer.length + 1);
    const bytes = this.readNBytes(length);
    buffer.set(bytes, offset);
    return bytes.length === 0 && length > 0 ? -1 : bytes.length;
  }

  readNBytes(count: number): Uint8Array {
    const bytes = this.#rest.subarray(0, count);
    this.#rest = this.#rest.subarray(count);
    return bytes;
  }

  readAllBytes(): Uint8Array {
    return this.readNBytes(this.#rest.length);
  }

  close(): void {
    this.#rest = new Uint8Array();
  }
}

export interface JavaHost {
  getenv(name: string): string | null;
  isUrl(text: string): boolean;
}

/** The globals by which scripts reach the few Java classes that exist here: `Java`, `java`, `org` and `com`. */
export function javaGlobals(host: JavaHost): Record<string, unknown> {
  const engine = { name: () => 'GRAAL_JS', toString: () => 'GRAAL_JS' };
  const classes = new Map<string, unknown>(
    Object.entries({
      'java.util.ArrayList': ArrayList,
      'java.util.UUID': { randomUUID },
      'java.lang.RuntimeException': RuntimeException,
      'java.lang.UnsupportedOperationException': UnsupportedOperationException,
      'java.lang.System': { getenv: (name: string) => host.getenv(String(name)) },
      'java.net.URL': class {
        constructor(text: string) {
          if (!host.isUrl(String(text))) throw new RuntimeException('The URL is malformed');
          this.toString = () => String(text);
        }
      },
      // There is no log for these to label.
      'org.slf4j.MDC': { put() {}, remove() {} },
      'com.hpe.caf.worker.document.model.ScriptEngineType': {
        GRAAL_JS: engine,
        valueOf(name: string) {
          if (name !== 'GRAAL_JS') throw new RuntimeException(`No script engine ${name}; the only one is GRAAL_JS`);
          return engine;
        },
      },
    }),
  );

  function type(name: string): unknown {
    if (!classes.has(name)) throw new TypeError(`The Java class ${name} is not available to scripts`);
    return classes.get(name);
  }

  /** By Java's convention, a name with a capital is a class and any other is a package. */
  function packageOf(prefix: string): object {
    const get = (_target: object, key: string | symbol) => {
      if (typeof key !== 'string') return undefined;
      return /^[A-Z]/.test(key) ? type(prefix + key) : packageOf(`${prefix}${key}.`);
    };
    return new Proxy({}, { get });
  }

  const roots = ['java', 'javax', 'org', 'com'].map((root) => [root, packageOf(`${root}.`)]);
  return { Java: { type }, Packages: packageOf(''), ...Object.fromEntries(roots) };
}

function randomUUID(): { toString(): string } {
  const digit = (least: number, count: number) => (least + Math.floor(Math.random() * count)).toString(16);
  const text = 'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, (mark) =>
    mark === 'x' ? digit(0, 16) : digit(8, 4),
  );
  return { toString: () => text };
}
