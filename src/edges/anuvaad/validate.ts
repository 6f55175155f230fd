import { Fault } from '../../value/fault.js';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { getPath } from '../../value/path.js';
import type { Workflow } from './config/workflows.js';

/** A dotted path that must lead to something, and the start of the code that says it does not. */
type Need = [path: string, code: string];

const ofFile: Need[] = [
  ['path', 'FILES_PATH'],
  ['type', 'FILES_TYPE'],
  ['locale', 'FILES_LOCALE'],
];
const ofModel: Need[] = [
  ['model', 'MODEL'],
  ['model.model_id', 'MODEL_ID'],
  ['model.source_language_code', 'SRC_LANG'],
  ['model.target_language_code', 'TGT_LANG'],
];

/** Throws a Fault, with upstream's code, unless the request has what the workflow's tools need. */
export function validateRequest(workflow: Workflow, request: JsonObject): void {
  const uses = (name: string) => workflow.steps.some(({ tool }) => tool === name);
  const model = uses('TRANSLATOR') ? ofModel : [];
  if (workflow.type === 'ASYNC') {
    const files = listAt(request, 'files', 'FILES');
    const config: Need[] = workflow.steps.some(({ shape }) => shape === 'inputs') ? [['config.OCR', 'CONFIG']] : [];
    if (!uses('ANNOTATOR')) for (const file of files) need(file, [...ofFile, ...model, ...config], 'each file');
  } else if (workflow.translation === 'BLOCK') {
    need(request, [
      ['recordID', 'RECORD_ID'],
      ['locale', 'LOCALE'],
    ]);
    listAt(request, 'textBlocks', 'TEXT_BLOCKS');
    need(request, model);
    if (uses('TRANSLATOR') && workflow.steps.length === 1) listAt(request, 'modifiedSentences', 'MODIFIED_SENT');
  } else if (workflow.translation === 'SENTENCE') {
    need(request, [['model_id', 'MODEL_ID']]);
    const key = request.sentences === undefined && request.paragraphs !== undefined ? 'paragraphs' : 'sentences';
    const ofText: Need[] = [
      ['s_id', 'SENTENCE_ID'],
      ['src', 'TEXT'],
    ];
    for (const text of listAt(request, key, 'TEXT')) need(text, ofText, `each of the ${key}`);
  } else if (![undefined, 'DOWNLOAD', 'PREPROCESS'].includes(workflow.translation)) {
    throw new Fault('UNSUPPORTED_SYNC_WF', `"${workflow.translation}" is no kind of SYNC workflow`);
  }
}

/** The early contract requires no field, so only the shipped tools' needs count. */
export function validateEarlyRequest(workflow: Workflow, request: JsonObject): void {
  const first = workflow.type === 'ASYNC' ? workflow.steps[0]?.shape : undefined;
  if (first !== undefined && first !== 'forward') validateRequest(workflow, request);
  else if (!isObject(request.input)) throw new Fault('INPUT_NOT_FOUND', 'the request needs an object as its input');
}

function need(value: Json, needs: Need[], what = 'the request'): void {
  const missing = needs.find(([path]) => getPath(value, path.split('.')) === undefined);
  if (missing) throw new Fault(`${missing[1]}_NOT_FOUND`, `${what} needs ${missing[0]}`);
}

function listAt(request: JsonObject, key: string, code: string): Json[] {
  const list = request[key];
  if (Array.isArray(list) && list.length > 0) return list;
  throw new Fault(`${code}_NOT_FOUND`, `the request needs ${key}, as a list that is not empty`);
}
