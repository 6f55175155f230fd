import type { CustomData, FieldValueData, ScriptData } from '../format.js';
import { Collection } from './collections.js';
import type { Document } from './document.js';
import type { Node } from './node.js';
import type { ScriptEntry, TaskState } from './state.js';
import type { Task } from './task.js';

/** What a task is told of its worker and its request. */
export interface Setting {
  name: string;
  version: string;
  processSubdocumentsSeparately: boolean;
  /** Where replies go unless another queue is chosen. */
  queues: { success: string; failure: string };
  customData: CustomData;
}

/** What the model cannot do alone, since it also runs in the sandbox. */
export interface Platform {
  /** Of an inline value. */
  bytesOf(value: FieldValueData): Uint8Array;
  decode(base64: string): { text: string; valid: boolean };
  encode(bytes: Uint8Array): string;
  open(value: FieldValueData): AsyncIterable<Uint8Array>;
  sourceOf(script: ScriptData): string;
  load(script: ScriptEntry): void;
  unload(script: ScriptEntry): void;
  /** Of a loaded script. */
  scopeOf(script: ScriptEntry): { getObject(): unknown } | undefined;
}

/** What all the objects of one task share. */
export interface Session {
  readonly state: TaskState;
  readonly setting: Setting;
  readonly platform: Platform;
  readonly application: Application;
  readonly task: Task;
}

export class Application {
  readonly #setting: Setting;

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  getApplication(): Application {
    return this;
  }

  getName(): string {
    return this.#setting.name;
  }

  getVersion(): string {
    return this.#setting.version;
  }

  getInputMessageProcessor() {
    const getProcessSubdocumentsSeparately = () => this.#setting.processSubdocumentsSeparately;
    return { getApplication: (): Application => this, getProcessSubdocumentsSeparately };
  }

  /** Tasks are handled one by one. */
  getBatchSizeController() {
    return { getApplication: (): Application => this, getMaxBatchSize: () => 1, getMaxBatchTime: () => 0 };
  }

  /** There are no Java services. */
  getService(): null {
    return null;
  }

  getServiceLocator() {
    return { getApplication: (): Application => this, getService: () => null };
  }
}

export abstract class Part {
  constructor(protected readonly session: Session) {}

  getApplication(): Application {
    return this.session.application;
  }
}

export abstract class Parts<Element> extends Collection<Element> {
  constructor(protected readonly session: Session) {
    super();
  }

  getApplication(): Application {
    return this.session.application;
  }
}

/** Those that belong to one document. */
export abstract class DocumentParts<Element> extends Parts<Element> {
  constructor(
    session: Session,
    protected readonly node: Node,
  ) {
    super(session);
  }

  getDocument(): Document {
    return this.session.task.documentOf(this.node);
  }
}

/** Java's nullable string, from whatever a script passes for one. */
export function optionalText(value: unknown): string | undefined {
  return value === null || value === undefined ? undefined : String(value);
}
