import type { ScriptData } from '../format.js';
import { optionalText, Part, Parts, type Session } from './application.js';
import { checkIndex } from './collections.js';
import type { ScriptEntry } from './state.js';
import type { Task } from './task.js';

/** Live. */
export class Scripts extends Parts<Script> {
  readonly #views = new Map<ScriptEntry, Script>();

  *[Symbol.iterator](): Iterator<Script> {
    for (let index = 0; index < this.size(); index++) yield this.get(index);
  }

  size(): number {
    return this.session.state.scripts.length;
  }

  get(index: number): Script {
    const entry = this.session.state.scripts[checkIndex(index, this.size())] as ScriptEntry;
    const view = this.#views.get(entry) ?? new Script(this.session, entry);
    this.#views.set(entry, view);
    return view;
  }

  /** The new script is neither loaded nor installed. */
  add(index = this.size()): Script {
    this.session.state.edit({ op: 'addScript', index: checkIndex(index, this.size() + 1) });
    return this.get(index);
  }

  uninstallAll(): void {
    for (const script of this) script.uninstall();
  }

  getTask(): Task {
    return this.session.task;
  }
}

/** A loaded script gets events; an installed one is listed in the response. */
export class Script extends Part {
  readonly #entry: ScriptEntry;

  constructor(session: Session, entry: ScriptEntry) {
    super(session);
    this.#entry = entry;
  }

  getName(): string | null {
    return this.#entry.data.name ?? null;
  }

  getIndex(): number {
    return this.session.state.scripts.indexOf(this.#entry);
  }

  getTask(): Task {
    return this.session.task;
  }

  getScript(): string {
    return this.session.platform.sourceOf(this.#entry.data);
  }

  /** Whatever the script assigned to `thisScriptObject`. */
  getObject(): unknown {
    return this.session.platform.scopeOf(this.#entry)?.getObject() ?? null;
  }

  install(): void {
    this.#write(this.#entry.data, true);
  }

  uninstall(): void {
    this.#write(this.#entry.data, false);
  }

  isInstalled(): boolean {
    return this.#entry.installed;
  }

  load(): void {
    if (!this.isLoaded()) this.session.platform.load(this.#entry);
  }

  unload(): void {
    this.session.platform.unload(this.#entry);
  }

  isLoaded(): boolean {
    return this.session.platform.scopeOf(this.#entry) !== undefined;
  }

  setName(name: string | null): void {
    this.#declare({ ...this.#entry.data, name: optionalText(name) });
  }

  setScriptInline(script: string, engine?: 'GRAAL_JS'): void {
    this.#setSource({ script: String(script) }, engine);
  }

  setScriptByReference(key: string, engine?: 'GRAAL_JS'): void {
    this.#setSource({ storageRef: String(key) }, engine);
  }

  setScriptByUrl(url: string | { toString(): string }, engine?: 'GRAAL_JS'): void {
    this.#setSource({ url: String(url) }, engine);
  }

  #setSource(source: ScriptData, engine: unknown = 'GRAAL_JS'): void {
    if (String(engine) !== 'GRAAL_JS') throw new Error('The only script engine is GRAAL_JS');
    this.#declare({ name: this.#entry.data.name, ...source, engine: 'GRAAL_JS' });
  }

  #declare(data: ScriptData): void {
    if (this.isLoaded()) throw new Error('A script cannot be changed while it is loaded');
    this.#write(data, this.#entry.installed);
  }

  #write(value: ScriptData, installed: boolean): void {
    this.session.state.edit({ op: 'script', index: this.getIndex(), value, installed });
  }
}
