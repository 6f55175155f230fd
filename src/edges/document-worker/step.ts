import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Evaluate } from '../../core/plan.js';
import type { Call } from '../../engine/action.js';
import type { BuiltStep, StepContext } from '../../steps/kind.js';
import { Fault, messageOf } from '../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { toText } from '../../value/stringify.js';
import { type Hop, toRequest } from './exchange.js';
import type { CompositeMessage, EnrichmentRequest } from './format.js';
import { inProcess } from './in-process.js';
import type { StepSettings } from './kind.js';
import { overHttp } from './over-http.js';
import { overQueue } from './over-queue.js';
import { readCustomData, readDocument, readScripts } from './read.js';
import { noLocalFiles, Storage, stockFolder } from './storage.js';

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
