import type { DocumentData, FieldValueData, ScriptData } from '../format.js';
import type { Setting } from '../model/application.js';
import type { ErrorData } from '../model/errors.js';
import type { Edit } from '../model/state.js';

// Between the scripts of a task, in the sandbox, and its host. Bytes cross as text of one character each.

export interface Start {
  document: DocumentData;
  scripts: ScriptData[];
  setting: Setting;
  /** What `System.getenv` sees. */
  env: Record<string, string>;
  hasWorker: boolean;
}

/** One of a request's first scripts, whose top level may be run ahead of the task. */
export interface Prelude {
  source: string;
  name: string | undefined;
}

/** A scope costs more to make than a small script does to run, so this many are ready for each task. */
export const readyScopes = 3;

export type Question =
  /** Runs the worker on a document. The answer is `Worked`. */
  | { about: 'work'; node: number; edits: Edit[] }
  | { about: 'source'; script: ScriptData }
  | { about: 'bytes'; value: FieldValueData }
  | { about: 'decode' | 'encode' | 'url'; text: string };

export type Reply = { value: unknown; error?: undefined } | { error: ErrorData };

export interface Worked {
  edits: Edit[];
  error?: ErrorData | undefined;
}

export interface End {
  edits: Edit[];
  /** An error that no script handled. */
  error?: ErrorData | undefined;
}
