import type { Call } from '../../engine/action.js';
import type { Secrets } from '../../http/secrets.js';
import type { Outcome } from '../../services/service.js';
import type { BuiltStep, StepContext } from '../../steps/kind.js';
import { excerpt } from '../../value/excerpt.js';
import { messageOf } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import { applyAnswer } from './exchange.js';
import type { StepSettings } from './kind.js';
import { describeError } from './model/errors.js';
import { ScriptUrls } from './scripts/urls.js';
import type { Common, Message } from './step.js';
import { noLocalFiles } from './storage.js';
import { answerTask, scriptMsDefault } from './task.js';
import { asWorker, type DocumentWorker, isTransient, type ProcessDocument } from './worker.js';

/** A worker from a module, or scripts alone. */
export async function inProcess(settings: StepSettings, common: Common, context: StepContext) {
  const { service, module, form, scripts, env = {} } = settings;
  if (settings.path !== undefined) context.mistake(['path'], '"path" is for a worker that answers over HTTP');
  if (module === undefined && scripts === undefined)
    context.mistake([], 'a documentWorker step needs "service", "queue", "module" or "scripts"');
  const { restricted } = context.access;
  if (module !== undefined && restricted) context.mistake(['module'], noLocalFiles);
  const loaded = module === undefined || restricted ? undefined : await context.load(module, ['module']);
  const worker: DocumentWorker | undefined = asWorker(loaded?.value);
  if (loaded && !worker) context.mistake(['module'], `${module} is neither a worker nor a processDocument function`);
  const { scriptMemoryBytes: memoryBytes, documentBytes } = context.limits;
  const limits = { timeMs: context.timeoutMs ?? scriptMsDefault, memoryBytes, documentBytes };
  const urlsOf = compileUrls(settings, context);
  const endpoint = service === undefined ? context.serviceAt(undefined) : context.service(service, ['service']);
  const named = { ...worker, name: worker?.name || context.id, processDocument: scrubbing(worker, endpoint.secrets) };
  const step: BuiltStep<Message> = {
    endpoint,
    // Where only scripts run, the sandbox keeps the time.
    timesItself: module === undefined,
    prepare: common.message,
    async send(message, call): Promise<Outcome> {
      const { signal } = call;
      const runtime = { worker: named, storage: common.storage(call), urls: urlsOf(call), limits, env };
      try {
        return applyAnswer(common.hop(call), await answerTask(runtime, message as Json, { form, signal }));
      } catch (error) {
        if (!isTransient(error) && !signal.aborted) throw error;
        return { type: 'retry', error: { code: 'documentWorker.transient', message: excerpt(messageOf(error)) } };
      }
    },
  };
  return step as BuiltStep;
}

/** A worker's error is kept in the document, and may quote a credential. */
function scrubbing(worker: DocumentWorker | undefined, secrets: Secrets): ProcessDocument | undefined {
  if (!worker) return undefined;
  return async (document, context) => {
    try {
      await worker.processDocument?.(document, context);
    } catch (thrown) {
      const { name, message, stack } = describeError(thrown);
      throw Object.assign(new Error(secrets.scrub(message)), { name, stack: secrets.scrub(stack) });
    }
  };
}

/** A URL written in the operator's pipeline is trusted. Any other came with a document or a script. */
function compileUrls({ scripts }: StepSettings, context: StepContext): (call: Call) => ScriptUrls {
  const written = (Array.isArray(scripts) ? scripts : []).flatMap(({ url }) => url ?? []);
  if (written.some((url) => !/^https?:/i.test(url)))
    context.mistake(['scripts'], "a script's URL must start with http:// or https://");
  const { guard, restricted } = context.access;
  // One loaded pipeline meets the pins of several runs, or of several periods on a server.
  const byRun = new WeakMap<object, ScriptUrls>();
  return ({ pins }) => {
    const run = pins ?? context;
    const urls = byRun.get(run) ?? new ScriptUrls(guard, Number.POSITIVE_INFINITY, restricted ? [] : written, pins);
    byRun.set(run, urls);
    return urls;
  };
}
