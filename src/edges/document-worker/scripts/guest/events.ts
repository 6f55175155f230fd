import { describeError, type ErrorData } from '../../model/errors.js';
import { walk } from '../../model/node.js';
import type { ScriptEntry, TaskState } from '../../model/state.js';
import type { Task } from '../../model/task.js';
import { RuntimeException } from './java.js';
import type { EventName, ScriptScope } from './scope.js';

export interface Run {
  task: Task;
  state: TaskState;
  loaded: ReadonlyMap<ScriptEntry, ScriptScope>;
  /** The worker's own code. */
  work(node: number): void;
}

type EventObject = { cancel?: unknown; handled?: unknown; [member: string]: unknown };

const lastToFirst = new Set<EventName>(['onAfterProcessDocument', 'onAfterProcessTask', 'onError']);

export function toException(error: ErrorData): RuntimeException {
  return Object.assign(new RuntimeException(), error);
}

/** Loads the scripts and takes the task through its events. Gives the error that no script handled. */
export function runEvents({ task, state, loaded, work }: Run): ErrorData | undefined {
  const application = task.getApplication();
  const rootDocument = task.getDocument();

  /** Gives the event object, which all the scripts share, if any of them has a handler. */
  function fire(name: EventName, members?: EventObject): EventObject | undefined {
    let event: EventObject | undefined;
    const { scripts } = state;
    const step = lastToFirst.has(name) ? -1 : 1;
    for (let at = step > 0 ? 0 : scripts.length - 1; scripts[at]; at += step) {
      const entry = scripts[at] as ScriptEntry;
      const handler = loaded.get(entry)?.handler(name);
      if (!handler) continue;
      event ??= Object.assign({ application, task, rootDocument }, members);
      // The specification's example declares `onError(document, error)`.
      if (name === 'onError' && handler.length >= 2) handler(rootDocument, event.error);
      else handler(event);
      if ((name === 'onBeforeProcessDocument' && event.cancel) || (name === 'onError' && event.handled)) break;
      // A script that was added before this one has moved it.
      at = scripts.indexOf(entry, at);
    }
    return event;
  }

  try {
    for (const script of [...task.getScripts()]) script.load();
    fire('onProcessTask');
    for (const node of walk(state.root, application.getInputMessageProcessor().getProcessSubdocumentsSeparately())) {
      const document = task.documentOf(node);
      if (fire('onBeforeProcessDocument', { document, cancel: false })?.cancel) continue;
      fire('onProcessDocument', { document });
      work(node.id);
      fire('onAfterProcessDocument', { document });
    }
    fire('onAfterProcessTask');
    return undefined;
  } catch (thrown) {
    const error = describeError(thrown);
    try {
      return fire('onError', { error: toException(error), handled: false })?.handled ? undefined : error;
    } catch (replacement) {
      return describeError(replacement);
    }
  }
}
