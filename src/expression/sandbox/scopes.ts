import type { QuickJSContext, QuickJSRuntime } from 'quickjs-emscripten-core';

/** The further global scopes of a hosted program. They share one runtime, so objects pass between them. */
export class Scopes {
  all: QuickJSContext[] = [];
  #inherited = 0;
  #crash: unknown;

  constructor(private readonly runtime: QuickJSRuntime) {}

  /** @param inherited Those in the snapshot that was just restored. */
  begin(inherited: readonly QuickJSContext[]): void {
    this.all = [...inherited];
    this.#inherited = inherited.length;
  }

  open(): number {
    return this.#guarded(() => this.all.push(this.runtime.newContext()) - 1);
  }

  evaluate(scope: number, codeAndNameJson: string) {
    const [code, name]: [string, string] = JSON.parse(codeAndNameJson);
    return this.#guarded(() => (this.all[scope] as QuickJSContext).evalCode(code, name, { type: 'global' }));
  }

  /** Restoring the memory frees a run's scopes, but the library would still list them. */
  end(): void {
    if (this.#crash) throw this.#crash;
    for (const scope of this.all.splice(this.#inherited)) scope.dispose();
  }

  /** The library hands an exception to the program, though one that passed through WebAssembly has damaged it. */
  #guarded<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      this.#crash = error;
      throw error;
    }
  }
}
