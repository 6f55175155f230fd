import { topicName } from '../../../brokers/kafka/settings.js';
import { objectionToOwner } from '../../../brokers/ownership.js';
import type { Environment } from '../../../pipeline/services.js';
import { defaultTenant } from '../../../store/journal.js';
import type { AnuvaadSettings } from '../edge.js';
import { type Mapping, shippedTools } from '../plan/tools.js';
import type { ToolEntry, WorkflowEntry, WorkflowFile } from './files.js';

/** A workflow with all that its files, the environment and the settings say of it. It is stored as its definition. */
export type Workflow = {
  code: string;
  useCase: string;
  translation?: string | undefined;
  deadlineMs: number;
} & ({ type: 'ASYNC'; steps: TopicStep[] } | { type: 'SYNC'; steps: HttpStep[] });

export interface ToolStep {
  tool: string;
  attempts?: number | undefined;
  delayMs?: number | undefined;
  timeoutMs?: number | undefined;
}

export type TopicStep = ToolStep & Mapping & { input: string; output: string };
export type HttpStep = ToolStep & { uri: string };

/** A workflow, or why it cannot run. */
export type Bound = { entry: WorkflowEntry } & ({ workflow: Workflow; disabled?: undefined } | { disabled: string });

export interface Surroundings extends Pick<AnuvaadSettings, 'deadline' | 'overrides'> {
  env: Environment;
  tools: ToolEntry[];
  /** The manager's own topics. */
  reserved: string[];
}

/** By code. Of two workflows or tools with one name the later counts, as it does upstream. */
export function bindWorkflows(file: WorkflowFile, around: Surroundings): Map<string, Bound> {
  return new Map(file.entries.map((entry) => [entry.workflowCode, bind(entry, around)]));
}

/** What an operator should know, with each cause once. */
export function noticesOf({ entries, repeats }: WorkflowFile, bound: Iterable<Bound>): string[] {
  const codes = new Map<string, string[]>();
  const add = (what: string, code: string) => codes.set(what, [...(codes.get(what) ?? []), code]);
  for (const { disabled, entry } of bound) if (disabled) add(`disabled, as ${disabled}`, entry.workflowCode);
  for (const line of repeats) add('a key stands twice, and the last one counts', `line ${line}`);
  const seen = new Set<string>();
  for (const { workflowCode, sequence } of entries) {
    if (seen.has(workflowCode)) add('defined again, and the last one counts', workflowCode);
    seen.add(workflowCode);
    if (sequence.some(({ tool }) => tool.length > 1)) add("only a step's first tool runs", workflowCode);
  }
  return Array.from(codes, ([what, all]) => `${all.join(', ')}: ${what}`);
}

function bind(entry: WorkflowEntry, { env, tools, reserved, deadline, overrides }: Surroundings): Bound {
  const lacks = new Set<string>();
  const unset = new Set<string>();
  const lack = (what: string) => {
    lacks.add(what);
    return '';
  };

  function topicOf(tool: ToolEntry, key: 'kafka-input' | 'kafka-output'): string {
    const given = tool[key];
    const written = typeof given === 'string' ? given : given?.[0]?.topic;
    if (written === undefined) return lack(`the tool ${tool.name} has no ${key}`);
    const topic = /^[A-Z_][A-Z\d_]*$/.test(written) ? env[written] : written;
    if (!topic) {
      unset.add(written);
      return '';
    }
    if (!topicName.safeParse(topic).success) return lack(`"${topic}" cannot be a topic's name`);
    const objection = reserved.includes(topic)
      ? `${topic} is the manager's own topic`
      : objectionToOwner(topic, defaultTenant);
    return objection ? lack(objection) : topic;
  }

  const steps = entry.sequence.map(({ tool: [first] }) => {
    const tool = { ...tools.findLast(({ name }) => name === first?.name), ...(first as ToolEntry) };
    const { dropsRepeats, ...mapping } = shippedTools.get(tool.name) ?? {};
    const common = { ...overrides['*'], ...(dropsRepeats && entry.type === 'ASYNC' && { attempts: 1 }) };
    const { timeout, delay, attempts, ...own } = { ...common, ...overrides[tool.name] };
    const step = { tool: tool.name, attempts, delayMs: delay, timeoutMs: timeout };
    if (entry.type === 'SYNC')
      return { ...step, uri: tool['api-details']?.[0]?.uri ?? lack(`the tool ${tool.name} has no api-details`) };
    const [input, output] = [topicOf(tool, 'kafka-input'), topicOf(tool, 'kafka-output')];
    if (input && input === output) lack(`the tool ${tool.name} reads and writes one topic`);
    return { ...step, ...mapping, ...own, input, output };
  });
  if (unset.size > 0) lack(`the environment lacks ${[...unset].join(', ')}`);
  if (lacks.size > 0) return { entry, disabled: [...lacks].join(', and ') };
  const { workflowCode: code, useCase = code, type, translation } = entry;
  return { entry, workflow: { code, useCase, type, translation, deadlineMs: deadline, steps } as Workflow };
}
