import type { Host } from '../../../../expression/sandbox/protocol.js';

const events = [
  'onProcessTask',
  'onBeforeProcessDocument',
  'onProcessDocument',
  'onAfterProcessDocument',
  'onAfterProcessTask',
  'onError',
] as const;

export type EventName = (typeof events)[number];
export type Handler = (...args: unknown[]) => void;

/** Each name is read when it is needed and as the script itself would, so `const` and later assignments count. */
const readersSource = `({${[...events, 'thisScriptObject']
  .map((name) => `${name}: () => typeof ${name} === 'undefined' ? undefined : ${name}`)
  .join()}, globals: globalThis})`;

type Readers = Record<EventName | 'thisScriptObject', () => unknown> & { globals: Record<string, unknown> };

/** The global scope of one script. */
export class ScriptScope {
  readonly #evaluate: ReturnType<Host['openScope']>;
  readonly #readers: Readers;

  constructor(host: Host, globals: Record<string, unknown>) {
    this.#evaluate = host.openScope();
    this.#readers = this.#evaluate(readersSource, 'sandbox') as Readers;
    Object.assign(this.#readers.globals, globals, { print() {} });
  }

  /** Runs the top level before there is a task. Gives false if it has to do with `thisScript`, and so needs one. */
  runAhead(source: string, name: string | undefined): boolean {
    const { globals } = this.#readers;
    let used = false;
    const use = () => {
      used = true;
    };
    Object.defineProperty(globals, 'thisScript', { get: use, set: use, enumerable: true, configurable: true });
    this.run(source, name);
    const intact = Object.getOwnPropertyDescriptor(globals, 'thisScript')?.get === use;
    Object.defineProperty(globals, 'thisScript', { value: undefined, writable: true });
    return intact && !used;
  }

  bind(thisScript: unknown): void {
    this.#readers.globals.thisScript = thisScript;
  }

  run(source: string, name = 'script'): void {
    this.#evaluate(source, name);
  }

  handler(event: EventName): Handler | undefined {
    const found = this.#readers[event]();
    return typeof found === 'function' ? (found as Handler) : undefined;
  }

  getObject(): unknown {
    return this.#readers.thisScriptObject();
  }
}
