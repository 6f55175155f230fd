import type { ConfFile } from './conf-file.js';
import { compilePattern, type Pattern } from './regex/pattern.js';
import { PatternError } from './regex/translate.js';
import type { Selection } from './reply.js';

export type ModuleKind = 'rest' | 'docker';

export interface RequestSettings {
  method: 'GET' | 'POST';
  url: string;
  contentType: string;
  body: string | undefined;
  upload: { name: string; mime: string; filePath: string; folders?: readonly string[] | undefined } | undefined;
}

export type ReplySettings =
  | { kind: 'pattern'; pattern: Pattern }
  | { kind: 'pivot'; selection: Selection; path: string; name: string; id: string }
  | { kind: 'polling'; selection: Selection & { paths: string }; awaited: string }
  | { kind: 'selection'; selection: Selection };

export interface ServiceSettings {
  /** An address, or a Marathon id to look up. */
  place: URL | string;
  request: RequestSettings;
  reply: ReplySettings;
  outputField: string;
  requirement: { field: string; pattern: Pattern } | undefined;
  delayMs: number;
  timeoutMs: number;
}

/** Notes every mistake in a service file. What it gives is fit to run only if there was none. */
export function readService(conf: ConfFile, kind: ModuleKind): ServiceSettings | undefined {
  const place = kind === 'rest' ? conf.address('') : readServiceId(conf);
  conf.require(['method', 'requestUrl', 'outputField']);
  const request = readRequest(conf);
  const reply = readReply(conf);
  const outputField = conf.text('outputField') ?? '';
  const requirement = readRequirement(conf);
  const delayMs = conf.number('requestDelayMs', 'a number of milliseconds', Number.isFinite) ?? 500;
  const seconds = conf.number('requestTimeoutSeconds', 'a number of seconds', Number.isFinite) ?? 100;
  // To Java, a timeout of 0 is none.
  const timeoutMs = seconds * 1000 || Number.POSITIVE_INFINITY;
  return place && reply ? { place, request, reply, outputField, requirement, delayMs, timeoutMs } : undefined;
}

function readServiceId(conf: ConfFile): string | undefined {
  conf.require(['serviceId'], ' for a docker module');
  const id = conf.text('serviceId');
  if (id === '') conf.mistake('serviceId', 'this cannot be empty');
  return id;
}

function readRequest(conf: ConfFile): RequestSettings {
  const method = conf.text('method')?.toUpperCase() ?? 'GET';
  if (method !== 'GET' && method !== 'POST') conf.mistake('method', 'this must be GET or POST');
  const url = conf.text('requestUrl') ?? '';
  const contentType = conf.text('contentType') ?? 'application/json';
  if (!/^[ -~]+$/.test(contentType)) conf.mistake('contentType', 'this must be a media type, such as text/plain');
  const body = conf.text('body');
  let upload: RequestSettings['upload'];
  if (conf.has('uploadFile')) {
    const keys = ['uploadFile.name', 'uploadFile.mime', 'uploadFile.filePath'];
    conf.require(keys, ' for an upload');
    const [name = '', mime = '', filePath = ''] = keys.map((key) => conf.text(key));
    upload = { name, mime, filePath };
    if (method === 'GET') conf.notice('uploadFile', 'nothing is uploaded, as the method is GET');
  }
  return method === 'POST'
    ? { method, url, contentType, body, upload }
    : { method: 'GET', url, contentType, body: undefined, upload: undefined };
}

function readReply(conf: ConfFile): ReplySettings | undefined {
  const [parseKey, pivotKey, pollingKey] = ['response.string.parse', 'response.json.pivotPath', 'polling.condition'];
  const pathKey = conf.spelling('response.json.path', 'responsePath');
  const mapKey = conf.spelling('response.json.map', 'responseMap');
  if (![pathKey, mapKey, parseKey].some((key) => conf.has(key)))
    conf.mistakeAt({ line: 1, column: 1 }, `one of ${pathKey}, ${mapKey} and ${parseKey} is required`);
  else if (conf.has(pollingKey)) conf.require([pathKey], ` with ${pollingKey}`);
  if (conf.has(pivotKey)) conf.require(['pivotName', 'pivotId'], ` with ${pivotKey}`);
  const [winner, ...overruled] = [parseKey, pivotKey, pollingKey].filter((key) => conf.has(key));
  for (const key of overruled) conf.notice(key, `this does nothing beside ${winner}`);

  const path = conf.text(pathKey) ?? '';
  const deleteString = conf.text(conf.spelling('response.json.deleteString', 'resultDeleteString'));
  const selection = { paths: conf.pairs(mapKey) ?? path, deleteString };
  if (winner === parseKey) {
    const pattern = readPattern(conf, parseKey);
    if (pattern?.groups === 0) conf.mistake(parseKey, 'the regex needs a group, in parentheses, around what to store');
    return pattern && { kind: 'pattern', pattern };
  }
  if (winner === pivotKey) {
    const [items = '', name = '', id = ''] = [pivotKey, 'pivotName', 'pivotId'].map((key) => conf.text(key));
    return { kind: 'pivot', selection, path: items, name, id };
  }
  if (winner === undefined) return { kind: 'selection', selection };
  return { kind: 'polling', selection: { paths: path, deleteString }, awaited: conf.text(pollingKey) ?? '' };
}

function readRequirement(conf: ConfFile): ServiceSettings['requirement'] {
  const keys = ['requirementField', 'requirementRegex'];
  const absent = keys.filter((key) => !conf.has(key));
  if (absent.length === 1)
    conf.notice(keys.find((key) => conf.has(key)) ?? '', `this does nothing without ${absent[0]}`);
  if (absent.length > 0) return undefined;
  const field = conf.text('requirementField') ?? '';
  const pattern = readPattern(conf, 'requirementRegex');
  return pattern && { field, pattern };
}

function readPattern(conf: ConfFile, key: string): Pattern | undefined {
  const text = conf.text(key);
  try {
    return text === undefined ? undefined : compilePattern(text);
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    conf.mistake(key, `this regex cannot be used: ${error.message}`);
    return undefined;
  }
}
