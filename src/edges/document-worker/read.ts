import { Fault } from '../../value/fault.js';
import {
  describeType,
  ExactNumber,
  getMember,
  isObject,
  type Json,
  type JsonObject,
  putMember,
} from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { formatPath } from '../../value/path.js';
import {
  type ChangeLogEntry,
  type CompositeMessage,
  type CustomData,
  type DocumentData,
  type EnrichmentRequest,
  type EnrichmentResponse,
  type FailureData,
  isEmptyFailure,
  type ScriptData,
} from './format.js';

// Written by hand, because a field may be named `__proto__` and a family may have many thousand members.

/** `worker`: what a worker accepts. `schema`: what the published JSON Schema accepts. */
type Place = { rules: 'worker' | 'schema'; path: (string | number)[] };
type Reader = (value: Json, place: Place) => unknown;

export function invalid(message: string): Fault {
  return new Fault('documentWorker.invalid', message);
}

export function unlessFault<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Throws a Fault. */
export function parseMessage(bytes: Uint8Array): Json {
  try {
    return parse(utf8.decode(bytes));
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw invalid(
      error instanceof SyntaxError ? `the message is not JSON: ${error.message}` : 'the message is not UTF-8',
    );
  }
}

function refuse({ path }: Place, problem: string): never {
  throw invalid(`${path.length === 0 ? 'the message' : formatPath(path)} ${problem}`);
}

function within(key: string | number, read: Reader, value: Json, place: Place): unknown {
  place.path.push(key);
  const result = read(value, place);
  place.path.pop();
  return result;
}

function asObject(value: Json, place: Place): JsonObject {
  return isObject(value) ? value : refuse(place, `must be an object, not ${describeType(value)}`);
}

const text: Reader = (value, place) =>
  typeof value === 'string' ? value : refuse(place, `must be a string, not ${describeType(value)}`);

const index: Reader = (value, place) => {
  const number = value instanceof ExactNumber ? Number(value.text) : value;
  return Number.isInteger(number) ? number : refuse(place, 'must be a whole number');
};

function oneOf(...allowed: string[]): Reader {
  return (value, place) =>
    allowed.includes(value as string) ? value : refuse(place, `must be ${allowed.join(' or ')}`);
}

/** What a worker takes a null for. Undefined leaves it out. */
function orNull(read: Reader, meaning?: unknown): Reader {
  return (value, place) => (value === null && place.rules === 'worker' ? meaning : read(value, place));
}

function listOf(read: Reader): Reader {
  return (value, place) => {
    if (!Array.isArray(value)) refuse(place, `must be a list, not ${describeType(value)}`);
    return value.map((element, at) => within(at, read, element, place)).filter((element) => element !== undefined);
  };
}

function mapOf(read: Reader): Reader {
  return (value, place) => {
    const members = {};
    for (const [key, member] of Object.entries(asObject(value, place))) {
      const result = within(key, read, member, place);
      if (result !== undefined) putMember(members, key, result);
    }
    return members;
  };
}

/** One unknown key is a mistake. */
function shape(readers: Record<string, Reader>, required: string[] = []): Reader {
  const known = new Map(Object.entries(readers).map(([key, read]) => [key, orNull(read)]));
  return (value, place) => {
    const members: Record<string, unknown> = {};
    for (const [key, member] of Object.entries(asObject(value, place))) {
      const read = known.get(key) ?? refuse(place, `has the unknown key "${key}"`);
      const result = within(key, read, member, place);
      if (result !== undefined) members[key] = result;
    }
    for (const key of required) if (members[key] === undefined) refuse(place, `needs "${key}"`);
    return members;
  };
}

const valueShape = shape({ data: text, encoding: oneOf('utf8', 'base64', 'storage_ref', 'local_ref') });
const fieldValue: Reader = (value, place) => {
  const read = valueShape(value, place) as { data?: string; encoding?: string };
  if (place.rules === 'schema') return read.data === undefined ? refuse(place, 'needs "data"') : read;
  if (read.encoding === 'local_ref')
    refuse(place, 'is a local_ref, which no worker accepts; put the file in the store and use a storage_ref');
  read.data ??= '';
  return read;
};
const values = listOf(fieldValue);
const fields = mapOf(orNull(values));

const failure = shape({ failureId: text, failureMessage: text, failureStack: text });
const failures = listOf(
  orNull((value, place) => {
    const read = failure(value, place) as FailureData;
    return isEmptyFailure(read) ? undefined : read;
  }),
);

const documentReaders = {
  reference: text,
  fields,
  failures,
  subdocuments: listOf(orNull((value, place) => document(value, place), {})),
};
const document: Reader = shape(documentReaders);

// Null entries and changes keep their place, so that a message can name one by its position.
const changes: Reader = listOf(
  orNull((value, place) => {
    const read = change(value, place) as object;
    if (place.rules === 'schema' && Object.keys(read).length !== 1) refuse(place, 'must have exactly one operation');
    return read;
  }, {}),
);
const change: Reader = shape({
  setReference: shape({ value: text }),
  addFields: fields,
  setFields: mapOf(orNull(values, null)),
  removeFields: listOf(orNull(text)),
  addFailure: failure,
  setFailures: failures,
  addSubdocument: document,
  insertSubdocument: shape({ index, subdocument: document }, ['index']),
  updateSubdocument: shape({ index, reference: text, changes }, ['index']),
  removeSubdocument: shape({ index, reference: text }, ['index']),
});
const changeLog = listOf(orNull(shape({ name: text, changes }), {}));

const scriptShape = shape({ name: text, script: text, storageRef: text, url: text, engine: oneOf('GRAAL_JS') }, [
  'engine',
]);
const scripts = listOf(
  orNull((value, place) => {
    const read = scriptShape(value, place) as ScriptData;
    if ([read.script, read.storageRef, read.url].filter((source) => source !== undefined).length > 1)
      refuse(place, 'must have only one of "script", "storageRef" and "url"');
    return read.url === undefined || URL.canParse(read.url) ? read : refuse(place, 'has a malformed URL');
  }),
);
const customData = mapOf(orNull(text));

/** Each of these gives a copy without nulls, or throws a Fault that names the place. */
function entry<Result>(read: Reader, ...path: string[]): (value: Json) => Result {
  return (value) => read(value, { rules: 'worker', path: [...path] }) as Result;
}

export const readComposite = entry<CompositeMessage>(shape({ document, changeLog, customData, scripts }));
export const readEnrichmentRequest = entry<EnrichmentRequest>(shape({ fields, customData }));
export const readEnrichmentResponse = entry<EnrichmentResponse>(
  shape({ fieldChanges: mapOf(orNull(shape({ action: oneOf('add', 'replace'), values }))), failures }),
);
export const readChangeLog = entry<ChangeLogEntry[]>(orNull(changeLog, []), 'changeLog');
export const readScripts = entry<ScriptData[]>(orNull(scripts, []), 'scripts');
export const readCustomData = entry<CustomData>(orNull(customData, {}), 'customData');

/** The part of a job's document that is a worker's business. Its other members stay at home. */
export function readDocument(whole: JsonObject): DocumentData {
  const part = Object.fromEntries(Object.keys(documentReaders).map((key) => [key, getMember(whole, key) ?? null]));
  return document(part, { rules: 'worker', path: ['document'] }) as DocumentData;
}

/** Throws a Fault unless the published schema for document files accepts the value. Workers do not check this. */
export function checkDocumentFile(value: Json): void {
  shape({ document, changeLog })(value, { rules: 'schema', path: [] });
}
