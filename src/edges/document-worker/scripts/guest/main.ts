// The entry point of the bundle that runs in the sandbox. It can use nothing of Node.js.
import type { Host } from '../../../../expression/sandbox/protocol.js';
import type { FieldValueData, ScriptData } from '../../format.js';
import type { Platform } from '../../model/application.js';
import { type ScriptEntry, TaskState } from '../../model/state.js';
import { Task } from '../../model/task.js';
import {
  type End,
  type Prelude,
  type Question,
  type Reply,
  readyScopes,
  type Start,
  type Worked,
} from '../protocol.js';
import { runEvents, toException } from './events.js';
import { InputStream, javaGlobals } from './java.js';
import { ScriptScope } from './scope.js';

const charactersPerCall = 8192;

export default function prepare(host: Host) {
  let env: Start['env'] = {};
  let envWasRead = false;
  const globals = javaGlobals({
    getenv(name) {
      envWasRead = true;
      return Object.hasOwn(env, name) ? (env[name] as string) : null;
    },
    isUrl: (text) => ask({ about: 'url', text }),
  });
  const spares = Array.from({ length: readyScopes }, () => new ScriptScope(host, globals));
  /** Those of the request's first scripts, whose top levels have run. */
  const ahead: ScriptScope[] = [];
  const loaded = new Map<ScriptEntry, ScriptScope>();

  function ask<Value>(question: Question): Value {
    const reply = host.ask(question) as Reply;
    if (reply.error) throw toException(reply.error);
    return reply.value as Value;
  }

  function bytesOf(value: FieldValueData): Uint8Array {
    const text = ask<string>({ about: 'bytes', value });
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return bytes;
  }

  function encode(bytes: Uint8Array): string {
    const parts: string[] = [];
    for (let at = 0; at < bytes.length; at += charactersPerCall)
      parts.push(Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + charactersPerCall)));
    return ask({ about: 'encode', text: parts.join('') });
  }

  const sourceOf = (script: ScriptData) => script.script ?? ask<string>({ about: 'source', script });

  function anticipate({ source, name }: Prelude): boolean {
    const scope = spares.pop() as ScriptScope;
    ahead.push(scope);
    return scope.runAhead(source, name) && !envWasRead;
  }

  function run(start: Start): End {
    env = start.env;
    const state = new TaskState(start.document, start.scripts);
    const platform: Platform = {
      ...{ bytesOf, encode, sourceOf },
      decode: (text) => ask({ about: 'decode', text }),
      open: (value) => new InputStream(bytesOf(value)) as never,
      scopeOf: (entry) => loaded.get(entry),
      unload: (entry) => void loaded.delete(entry),
      load(entry) {
        const early = ahead.shift();
        const source = early ? undefined : sourceOf(entry.data);
        const scope = early ?? spares.pop() ?? new ScriptScope(host, globals);
        loaded.set(entry, scope);
        try {
          scope.bind(task.getScripts().get(state.scripts.indexOf(entry)));
          if (source !== undefined) scope.run(source, entry.data.name);
        } catch (error) {
          loaded.delete(entry);
          throw error;
        }
      },
    };
    const task = new Task(state, start.setting, platform);
    const work = (node: number) => {
      if (!start.hasWorker) return;
      const { edits, error } = ask<Worked>({ about: 'work', node, edits: state.takeEdits() });
      for (const edit of edits) state.apply(edit);
      if (error) throw toException(error);
    };
    const error = runEvents({ task, state, loaded, work });
    return { edits: state.takeEdits(), error };
  }

  return { anticipate, run };
}
