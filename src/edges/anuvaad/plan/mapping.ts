import { Fault } from '../../../value/fault.js';
import { isObject, type Json, type JsonObject, putMember } from '../../../value/json.js';
import { getPath } from '../../../value/path.js';
import type { Scope } from '../../../value/scope.js';
import { filesOfPair, isEarly } from '../messages.js';
import type { Fields, Form, Mapping } from './tools.js';

/** What every tool is sent. A job that came through the native API has no id or metadata of its own. */
export function envelopeOf(scope: Scope, workflowCode: string, stepOrder: number, tool: string, rest: JsonObject) {
  const { jobID = (scope.job as JsonObject).id, metadata } = scope.input as JsonObject;
  const caller = isObject(metadata) ? metadata : { userID: '', orgID: '', roles: '', requestID: '', sessionID: '' };
  return { jobID, workflowCode, stepOrder, tool, ...rest, metadata: { ...caller, module: tool } };
}

/** The first step's `input`, on Kafka. */
export function firstInput({ shape }: Mapping, request: JsonObject): JsonObject {
  const { files = [] } = request;
  // A tool that is not known may be of either dialect.
  const early = isEarly(request) && isObject(request.input) ? request.input : undefined;
  if (early && shape === 'forward') return { input: early };
  if (shape === 'inputs' || shape === 'pair') return { input: shaped(shape, Array.isArray(files) ? files : []) };
  return { input: { ...(shape === undefined && early), files } };
}

/** A later step's `input` and, where the last output is passed on as it is, its `output`. */
export function laterInput({ shape, carry = [] }: Mapping, request: JsonObject, output: Json): JsonObject {
  const listed = shape === 'pair' ? (getPath(output, ['files']) ?? output) : output;
  const named = (entry: Json): entry is JsonObject => isObject(entry) && typeof entry.outputFile === 'string';
  const entries = Array.isArray(listed) && listed.length > 0 && listed.every(named) ? listed : undefined;
  if (shape === 'forward' || (!entries && (shape === undefined || (shape !== 'inputs' && isObject(output)))))
    return { input: output, output };
  const asked = (index: number, field: string) => getPath(request, ['files', index, field]);
  const files =
    entries?.map(({ outputFile, outputType, outputLocale }, index): JsonObject => {
      if (outputType === undefined) throw unmappable(`the output ${outputFile} has no outputType`);
      const given = Array.isArray(outputLocale) ? outputLocale[0] : outputLocale;
      const locale = given ?? asked(index, 'locale') ?? asked(0, 'locale') ?? null;
      return { path: outputFile as string, type: outputType, locale };
    }) ?? filesOfPair(output);
  if (files.length === 0) throw unmappable('the output of the step before lists no outputFile');
  for (const field of shape === 'inputs' ? ['config'] : carry) {
    const value = asked(0, field);
    if (value !== undefined) for (const file of files) putMember(file, field, value);
  }
  return { input: shaped(shape ?? 'files', files) };
}

function shaped(shape: 'files' | 'inputs' | 'pair', files: Json[]): JsonObject {
  if (shape === 'files') return { files };
  const objects = files.filter(isObject);
  if (shape === 'inputs') {
    const inputs = objects.map(({ path = null, type = null, config = null }) => ({
      file: { identifier: path, name: path, type },
      config,
    }));
    return { inputs };
  }
  const [source, target] = objects.map(({ path = null, type = null, locale = null }) => ({
    filepath: path,
    type,
    locale,
  }));
  if (!source || !target) throw unmappable('the tool takes two files, a source and a target');
  return { source, target };
}

/** The `input` of a step over HTTP, and what stands beside it. */
export function httpInput(forms: Form[], request: JsonObject, output: Json | undefined): JsonObject {
  const at = (path: string) => getPath({ request, output } as Json, path.replace('?', '').split('.'));
  const need = (path: string) => {
    const value = at(path);
    if (value === undefined) throw new Fault('SYNC_WFLOW_ERROR', `the tool needs ${path}, which is missing`);
    return value;
  };
  const fill = (fields: Fields) =>
    Object.fromEntries(
      Object.entries(fields)
        .filter(([, path]) => !path.endsWith('?') || at(path) !== undefined)
        .map(([name, path]) => [name, need(path)]),
    );
  const { input, beside = {} } = forms.find(({ when }) => when === undefined || at(when) !== undefined) as Form;
  return { input: typeof input === 'string' ? need(input) : fill(input), ...fill(beside) };
}

const unmappable = (why: string) => new Fault('INCOMPATIBLE_TOOL_SEQUENCE', why);
