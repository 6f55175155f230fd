import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Evaluate } from '../../core/plan.js';
import type { Call } from '../../engine/action.js';
import type { Secrets } from '../../http/secrets.js';
import type { Outcome } from '../../services/service.js';
import { perform } from '../../steps/http/perform.js';
import { describeRequest, type Request } from '../../steps/http/request.js';
import { compilePath } from '../../steps/http/target.js';
import type { BuiltStep, StepContext } from '../../steps/kind.js';
import { excerpt } from '../../value/excerpt.js';
import { Fault, messageOf } from '../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { stringify, toText } from '../../value/stringify.js';
import { applyAnswer, applyResponse, type Hop, toRequest } from './exchange.js';
import type { CompositeMessage, EnrichmentRequest } from './format.js';
import type { StepSettings } from './kind.js';
import { describeError } from './model/errors.js';
import { overQueue } from './over-queue.js';
import { readCustomData, readDocument, readScripts } from './read.js';
import { ScriptUrls } from './scripts/urls.js';
import { Storage, stockFolder } from './storage.js';
import { answerTask, scriptMsDefault } from './task.js';
import { asWorker, type DocumentWorker, isTransient, type ProcessDocument } from './worker.js';

const noLocalFiles = 'this pipeline may not reach local files';

export type Message = CompositeMessage & EnrichmentRequest;

/** What the ways of reaching a worker share. */
export interface Common {
  message: Evaluate<Message>;
  hop(call: Pick<Call, 'scope'>): Hop;
  storage(call: Call): Storage;
  /** Puts the blobs that a request names where a worker in another process can read them. */
  share(message: Message, call: Call): Promise<void>;
}

export function buildStep(settings: StepSettings, context: StepContext, base: string): BuiltStep | Promise<BuiltStep> {
  const folder = sharedFolder(settings, context, base);
  const common: Common = {
    message: compileMessage(settings, context),
    hop: ({ scope }) => ({ form: settings.form, document: scope.doc as JsonObject, name: context.id }),
    storage: ({ blobs }) => new Storage(folder, blobs),
    share: (message, { blobs }) =>
      new Storage(folder, blobs).share(message.document ?? message).catch((error) => {
        throw error instanceof Fault ? error : new Fault('storage', `a blob cannot be shared: ${messageOf(error)}`);
      }),
  };
  const { service, module, queue } = settings;
  if (queue !== undefined) return overQueue(queue, settings, common, context);
  for (const key of ['outputQueue', 'failureQueue'] as const)
    if (settings[key]) context.mistake([key], `"${key}" goes with "queue"`);
  if (service !== undefined && module === undefined) return overHttp(service, settings, common, context);
  return inProcess(settings, common, context);
}

/** The one place where the step is given a local folder. */
function sharedFolder({ storage }: StepSettings, context: StepContext, base: string): string | undefined {
  if (context.access.restricted) {
    if (storage !== undefined) context.mistake(['storage'], noLocalFiles);
    return undefined;
  }
  if (storage === undefined) return stockFolder();
  const folder = resolve(base, storage);
  if (!existsSync(folder)) context.mistake(['storage'], `there is no folder ${folder}`);
  return folder;
}

function compileMessage(settings: StepSettings, context: StepContext): Evaluate<Message> {
  const { form, scripts = [] } = settings;
  const customData = context.template(settings.customData ?? {}, ['customData']);
  // JavaScript has a `${...}` of its own, so a script's text is no template.
  const chosen = typeof scripts === 'string' ? context.template(scripts, ['scripts']) : undefined;
  if (form === 'enrichment' && scripts.length > 0) context.mistake(['scripts'], 'the enrichment form has no scripts');
  for (const key of ['scripts', 'customData'] as const) {
    const written = settings[key];
    if (typeof written === 'string' && !written.startsWith('${'))
      context.mistake([key], `write "${key}" out in YAML, or as one \${...}`);
  }
  try {
    for (const { script, storageRef, url } of chosen ? [] : readScripts(scripts as Json))
      if ((script ?? storageRef ?? url) === undefined)
        throw new Error('a script needs "script", "storageRef" or "url"');
  } catch (error) {
    context.mistake(['scripts'], messageOf(error));
  }
  return (scope) =>
    toRequest(
      form,
      readDocument(
        form === 'composite' ? (scope.doc as JsonObject) : { fields: (scope.doc as JsonObject).fields ?? null },
      ),
      readCustomData(withTextMembers(customData.evaluate(scope) as Json)),
      readScripts((chosen ? chosen.evaluate(scope) : scripts) as Json),
    );
}

function withTextMembers(value: Json): Json {
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, member === null ? null : toText(member)]),
  );
}

function overHttp(service: string, settings: StepSettings, common: Common, context: StepContext) {
  const endpoint = context.reachableService(service, ['service']);
  if (settings.env) context.mistake(['env'], 'scripts run where the worker does, so "env" does nothing here');
  const target = compilePath(context.pieces(settings.path ?? '', ['path']));
  const exchange = { endpoint, form: 'json', bytesMax: context.limits.replyBytes } as const;
  // A host of ours then tells the queue that a script chose, which a bare response has no place for.
  const headers = { 'content-type': 'application/json', prefer: 'queue' };
  const step: BuiltStep<{ message: Message; request: Request }> = {
    endpoint,
    prepare(scope) {
      const message = common.message(scope);
      const content = stringify(message);
      return { message, request: { method: 'POST', target: target(scope), isUrl: false, query: '', headers, content } };
    },
    describe: ({ request }) => describeRequest(request),
    async send({ message, request }, call) {
      await common.share(message, call);
      const outcome = await perform(exchange, request, call, call.key);
      if (outcome.type !== 'output') return outcome;
      if (!isObject(outcome.result)) return applyResponse(common.hop(call), outcome.result ?? null);
      const { queue, ...response } = outcome.result;
      return applyResponse(common.hop(call), response, typeof queue === 'string' || queue === null ? queue : undefined);
    },
  };
  return step as BuiltStep;
}

async function inProcess(settings: StepSettings, common: Common, context: StepContext) {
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
