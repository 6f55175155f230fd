import { Application, optionalText, Part, type Platform, type Session, type Setting } from './application.js';
import { Document, Subdocument } from './document.js';
import type { Node } from './node.js';
import { Scripts } from './scripts.js';
import type { TaskState } from './state.js';

export class Task {
  readonly #session: Session;
  readonly #documents: Document[] = [];
  readonly #scripts: Scripts;

  constructor(state: TaskState, setting: Setting, platform: Platform) {
    this.#session = { state, setting, platform, application: new Application(setting), task: this };
    this.#scripts = new Scripts(this.#session);
  }

  getApplication(): Application {
    return this.#session.application;
  }

  getDocument(): Document {
    return this.documentOf(this.#session.state.root);
  }

  /** The request's. */
  getCustomData(key: string): string | null {
    const { customData } = this.#session.setting;
    return Object.hasOwn(customData, key) ? (customData[key] as string) : null;
  }

  getScripts(): Scripts {
    return this.#scripts;
  }

  getResponse(): Response {
    return new Response(this.#session);
  }

  getService(): null {
    return null;
  }

  /** For the model's own use. One object per document, so that scripts can compare them. */
  documentOf(node: Node): Document {
    this.#documents[node.id] ??= new (node.parent ? Subdocument : Document)(this.#session, node);
    return this.#documents[node.id] as Document;
  }
}

export class Response extends Part {
  getTask(): Task {
    return this.session.task;
  }

  /** It starts empty: only what is put here goes on. */
  getCustomData(): ResponseCustomData {
    return new ResponseCustomData(this.session);
  }

  getSuccessQueue(): ResponseQueue {
    return new ResponseQueue(this.session, 'success');
  }

  getFailureQueue(): ResponseQueue {
    return new ResponseQueue(this.session, 'failure');
  }
}

export class ResponseCustomData extends Part {
  get(key: string): string | null {
    return this.session.state.customData.get(String(key)) ?? null;
  }

  /** Null removes. */
  put(key: string, value: string | null | undefined): void {
    this.session.state.edit({ op: 'customData', key: String(key), value: optionalText(value) });
  }

  putAll(entries: Record<string, string | null | undefined>): void {
    for (const [key, value] of Object.entries(entries)) this.put(key, value);
  }

  remove(key: string): void {
    this.put(key, null);
  }
}

export class ResponseQueue extends Part {
  readonly #key: 'success' | 'failure';

  constructor(session: Session, key: 'success' | 'failure') {
    super(session);
    this.#key = key;
  }

  /** Null disables. */
  set(name: string | null): void {
    this.session.state.edit({ op: 'queue', key: this.#key, value: optionalText(name) ?? null });
  }

  disable(): void {
    this.set(null);
  }

  reset(): void {
    this.session.state.edit({ op: 'queue', key: this.#key });
  }

  isEnabled(): boolean {
    return this.session.state.queues[this.#key] !== null;
  }

  getName(): string {
    if (!this.isEnabled()) throw new Error('The queue is disabled');
    return this.session.state.queues[this.#key] ?? this.session.setting.queues[this.#key];
  }
}
