import { resolve } from 'node:path';
import * as z from 'zod';
import { readText } from '../../../pipeline/load.js';
import { DefinitionError, unreadable } from '../../../pipeline/mistakes.js';
import { Source } from '../../../pipeline/source.js';
import { validate } from '../../../pipeline/validate.js';
import { webUrl } from '../../../steps/fields.js';
import { messageOf } from '../../../value/fault.js';
import { isObject, type JsonObject } from '../../../value/json.js';
import { getPath, type Path } from '../../../value/path.js';

const downloadMs = 30_000;
/** Upstream's parser lets the later of two equal keys win, and its own files have such keys. */
const lenient = { uniqueKeys: false };

const name = z.string().regex(/^[^\p{Cc}]{1,150}$/u, 'must be a name of 1 to 150 characters');
const topic = z.union([name, z.array(z.object({ topic: name })).min(1)]);
const uri = webUrl.refine((text) => !URL.parse(text)?.password, 'must hold no password');
const tool = z.object({
  name,
  'kafka-input': topic.optional(),
  'kafka-output': topic.optional(),
  'api-details': z.array(z.object({ uri })).min(1).optional(),
});
const workflow = z.object({
  workflowCode: name,
  type: z.enum(['ASYNC', 'SYNC']).default('ASYNC'),
  useCase: name.optional(),
  translation: z.string().optional(),
  sequence: z.array(z.object({ order: z.int().min(0), tool: z.array(tool).min(1) })).min(1),
});
const inline = z.object({ WorkflowConfigs: z.array(workflow).min(1) });
const split = z.object({ WorkflowConfigs: z.array(z.object({ workflowCodes: z.array(workflow).min(1).optional() })) });

export type ToolEntry = z.output<typeof tool>;

export interface WorkflowEntry extends z.output<typeof workflow> {
  /** As it stands in the file, which is how clients are shown it. */
  written: JsonObject;
}

export interface WorkflowFile {
  entries: WorkflowEntry[];
  /** Its steps only name their tools. */
  isSplit: boolean;
  /** The lines where a key stands again. */
  repeats: number[];
  numPartitions: JsonObject[string] | undefined;
}

/** Reads a file, or a URL. Throws a DefinitionError. */
export async function openSource(place: string, folder = '.'): Promise<Source> {
  if (!/^https?:\/\//i.test(place)) {
    const file = folder === '.' ? place : resolve(folder, place);
    return new Source(file, await readText(file, 'Anuvaad config'), lenient);
  }
  // Its query may be a credential.
  const file = place.replace(/\?.*/, '').replace(/\/\/[^/]*@/, '//');
  let text: string;
  try {
    const response = await fetch(place, { signal: AbortSignal.timeout(downloadMs) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    text = await response.text();
  } catch (error) {
    const reason = messageOf((error as Error).cause ?? error).replaceAll(place, file);
    throw unreadable(file, `cannot download it (${reason})`);
  }
  return new Source(file, text, lenient);
}

export function readTools(source: Source): ToolEntry[] {
  return validate(source, z.object({ ToolConfigs: z.array(tool) })).ToolConfigs;
}

/** Reads either layout. Throws a DefinitionError with its mistakes. */
export function readWorkflows(source: Source): WorkflowFile {
  const listed = getPath(source.value, ['WorkflowConfigs']);
  const parts = Array.isArray(listed) ? listed.filter(isObject) : [];
  const isSplit = parts.some((part) => 'workflowCodes' in part);
  const found: [z.output<typeof workflow>, Path][] = isSplit
    ? validate(source, split).WorkflowConfigs.flatMap(({ workflowCodes = [] }, part) =>
        workflowCodes.map((each, index): [typeof each, Path] => [each, [part, 'workflowCodes', index]]),
      )
    : validate(source, inline).WorkflowConfigs.map((each, index) => [each, [index]]);
  const entries = found.map(([entry, within]) => {
    const at = ['WorkflowConfigs', ...within];
    const sequence = entry.sequence.toSorted((one, other) => one.order - other.order);
    // Steps after a gap would never run, and the job would pass for complete without them.
    if (sequence.some(({ order }, index) => order !== index))
      source.mistakeInKey([...at, 'sequence'], 'number the steps from 0, with no gap and no number twice');
    return { ...entry, sequence, written: getPath(source.value, at) as JsonObject };
  });
  source.throwMistakes();
  return {
    entries,
    isSplit,
    repeats: repeatsIn(source),
    numPartitions: parts.find((part) => 'numPartitions' in part)?.numPartitions,
  };
}

/** A repeated key is all that a strict reading of the same text can object to. */
function repeatsIn({ file, text }: Source): number[] {
  try {
    new Source(file, text);
    return [];
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    return error.mistakes.map(({ line }) => line);
  }
}
