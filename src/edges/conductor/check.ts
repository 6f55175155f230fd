import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { readText } from '../../pipeline/load.js';
import { DefinitionError } from '../../pipeline/mistakes.js';
import { Fault } from '../../value/fault.js';
import { isObject, type Json } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import type { Finding } from '../check.js';
import { allTasks, objectOf } from './definition/model.js';
import { Invalid, readTaskDef, readWorkflow } from './definition/validate.js';

const isWorkflow = (value: Json) => isObject(value) && 'tasks' in value && !('steps' in value);
const isTaskDef = (value: Json) =>
  isObject(value) &&
  'name' in value &&
  ['retryCount', 'timeoutSeconds', 'responseTimeoutSeconds', 'ownerEmail'].some((key) => key in value);

/** Tells which definitions in a folder's JSON files, at any depth, will run. */
export async function checkFolder(folder: string): Promise<Finding[]> {
  const names = (await readdir(folder, { recursive: true })).filter((name) => /\.json$/i.test(name)).sort();
  const findings: Finding[] = [];
  for (const name of names) findings.push(...((await checkFile(join(folder, name), true)) ?? []));
  if (findings.length === 0)
    return [{ ok: false, text: `${folder}: it holds no pipeline and no Conductor definition` }];
  const ok = findings.filter((finding) => finding.ok).length;
  return [...findings, { ok: true, text: `${ok} of ${findings.length} definitions will run` }];
}

/** Gives nothing for a file that holds no definitions of Conductor's. It may hold one, or a list. */
export async function checkFile(file: string, mustBeJson = false): Promise<Finding[] | undefined> {
  let [text, value]: [string, Json] = ['', null];
  try {
    text = await readText(file);
    value = parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof Fault || error instanceof DefinitionError)) throw error;
    const meant = mustBeJson || text.includes('taskReferenceName');
    return meant ? [{ ok: false, text: `${file}: cannot be read as JSON: ${error.message}` }] : undefined;
  }
  const definitions = (Array.isArray(value) ? value : [value]).filter((each) => isWorkflow(each) || isTaskDef(each));
  return definitions.length === 0 ? undefined : definitions.map((each) => check(file, each));
}

function check(file: string, definition: Json): Finding {
  const subject = `${file}: ${isWorkflow(definition) ? 'workflow' : 'task definition'} ${objectOf(definition).name ?? ''}`;
  try {
    if (!isWorkflow(definition)) return readTaskDef(definition) && { ok: true, text: `${subject}: ok` };
    // Only the server knows which variables its operator has listed.
    const tasks = allTasks(readWorkflow(definition, (name) => /^[A-Z][A-Z\d_]*$/.test(name)).tasks);
    return { ok: true, text: `${subject}: ok, ${tasks.length} ${tasks.length === 1 ? 'task' : 'tasks'}` };
  } catch (error) {
    if (!(error instanceof Invalid)) throw error;
    const reasons = error.violations.map(({ path, message }) => `\n- ${path}: ${message}`);
    return { ok: false, text: `${subject}: will not run${reasons.join('')}` };
  }
}
