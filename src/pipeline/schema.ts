import { z } from 'zod';
import { condition, count, duration, measured, positiveDuration, size, template } from '../steps/fields.js';
import type { StepKind } from '../steps/kind.js';
import { parseDuration } from '../value/duration.js';
import { parsePath } from '../value/path.js';

const retry = {
  attempts: count.optional().describe('How many in all, the first included'),
  delay: duration.optional().describe('Before the second attempt; it doubles each time'),
  maxDelay: duration.optional(),
};

const perTime = measured((text) => {
  const [, limit, window = ''] = /^(\d[\d_]*(?:\.\d+)?) ?\/ ?(.+)$/.exec(text) ?? [];
  const windowMs = parseDuration(/^\d/.test(window) ? window : `1${window}`);
  const amount = Number(limit?.replaceAll('_', ''));
  return windowMs && amount > 0 ? { limit: amount, windowMs } : undefined;
}, 'must be an amount per time, such as 200/s, 500/min or 10/5s');

const rate = z.union([perTime, z.strictObject({ limit: perTime, of: z.enum(['calls', 'cost']).optional() })]);
const pairs = z.record(z.string(), template);
const scheme = z.enum(['http', 'https']).optional();

const service = z.strictObject({
  url: z.union([z.string(), z.array(z.string()).min(1)]).optional(),
  discover: z
    .strictObject({
      srv: z.string().optional().describe('A name with SRV records'),
      server: z.string().optional().describe("A DNS server other than the system's, as IP or IP:port"),
      mesosDns: z.strictObject({ url: z.string(), service: z.string() }).optional(),
      scheme,
    })
    .optional(),
  headers: pairs.optional(),
  query: pairs.optional(),
  concurrency: count.optional().describe('A ceiling; below it Millrace adapts to the service'),
  rate: z.union([rate, z.array(rate)]).optional(),
  timeout: positiveDuration.optional().describe('For one call, from when it is sent'),
  retry: z.strictObject({ ...retry, countOutages: z.boolean().optional() }).optional(),
  outage: positiveDuration.optional().describe('How long an outage may last before the run ends, resumable'),
  tls: z
    .strictObject({
      ca: z.string().optional(),
      cert: z.string().optional(),
      key: z.string().optional(),
      passphrase: z.string().optional(),
      servername: z.string().optional(),
      verify: z.boolean().optional(),
    })
    .optional(),
  proxy: z.union([z.string(), z.literal(false)]).optional(),
});

const path = z.string().transform((text, context) => {
  const parsed = text.includes('${') ? undefined : parsePath(text);
  if (!parsed)
    context.addIssue({ code: 'custom', message: 'must be a dotted path such as meta.language, with no ${...}' });
  return parsed ?? [];
});

const onError = z.enum(['fail', 'continue']).optional();
const stopStatus = z.enum(['completed', 'dropped', 'failed']);

const common = {
  id: z
    .string()
    .regex(
      /^(?!__proto__$)[\p{L}_][\p{L}\p{M}\p{N}_-]*$/u,
      'must start with a letter and hold only letters, digits, _ and -',
    ),
  description: z.string().optional(),
  when: condition.optional().describe('False skips the step'),
  pick: template.optional().describe("The step's output, from its result"),
  expect: condition.optional().describe('False rejects the output'),
  warn: z.string().optional().describe('Text to count in the summary, or a false value for none'),
  into: path.optional().describe('Where in the document the output goes; "." merges it in at the top'),
  retry: z.strictObject(retry).optional(),
  timeout: positiveDuration.optional(),
  cost: z
    .union([z.string(), z.number().min(0)])
    .optional()
    .describe("What the call counts toward its service's rates"),
  cache: z.union([z.boolean(), positiveDuration]).optional().describe('true or a lifetime; false never reuses a call'),
  batch: z
    .strictObject({
      item: template,
      size: count.optional(),
      cost: z.number().positive().optional().describe('The most that one call may cost'),
      wait: duration.optional(),
      results: z.string().optional(),
    })
    .optional(),
  onError,
};

/** The kinds that the core runs itself. */
function controls<Steps extends z.ZodType>(steps: Steps) {
  return {
    set: template,
    switch: z.array(z.strictObject({ when: condition.optional(), steps })).min(1),
    parallel: z.record(z.string(), steps),
    forEach: z.strictObject({ in: template, steps, concurrency: count.optional(), onError }),
    split: z.strictObject({ in: template, as: path, concurrency: count.optional() }),
    loop: z.strictObject({ steps, until: condition.optional(), max: count.optional() }),
    call: z.strictObject({ pipeline: z.string(), input: template.optional() }),
    stop: z.union([stopStatus, z.strictObject({ status: stopStatus.optional(), reason: z.string().optional() })]),
    wait: z.strictObject({ for: z.union([z.string(), z.number()]).optional(), until: z.string().optional() }),
  };
}

type Controls = ReturnType<typeof controls<z.ZodType<unknown[]>>>;
export type ControlSettings = { [Kind in keyof Controls]: z.output<Controls[Kind]> };
export type StepSettings = z.output<z.ZodObject<typeof common>> & Partial<ControlSettings> & Record<string, unknown>;
export type ServiceSettings = z.output<typeof service>;
export type PipelineSettings = z.output<ReturnType<typeof pipelineSchema>>;

/** A step as it is written: its common keys, and one key that names its kind. */
export type StepDefinition = z.input<z.ZodObject<typeof common>> & Record<string, unknown>;
export type PipelineDefinition = Omit<z.input<ReturnType<typeof pipelineSchema>>, 'steps' | 'onFailure'> & {
  steps: StepDefinition[];
  onFailure?: StepDefinition[];
};

export const commonKeys = Object.keys(common);
export const controlKinds = Object.keys(controls(z.unknown()));

export function pipelineSchema(kinds: readonly StepKind[]) {
  const steps: z.ZodType<StepSettings[]> = z.array(z.lazy(() => step));
  const settings = { ...Object.fromEntries(kinds.map(({ name, schema }) => [name, schema])), ...controls(steps) };
  const optional = Object.entries(settings).map(([name, schema]) => [name, schema.optional()]);
  const step = z.strictObject({ ...common, ...Object.fromEntries(optional) }) as unknown as z.ZodType<StepSettings>;
  return z.strictObject({
    $schema: z.string().optional(),
    name: z.string().min(1).optional(),
    description: z.string().optional(),
    use: z.array(z.string()).optional().describe('Modules that add step kinds'),
    services: z.record(z.string(), service).optional(),
    steps,
    output: template.optional().describe('What is written for each document; by default all of it'),
    timeout: positiveDuration.optional().describe("Each job's deadline"),
    runTimeout: positiveDuration.optional().describe('A deadline for the whole run; it starts afresh on a resume'),
    onFailure: steps.optional(),
    limits: z
      .strictObject({
        documentSize: size.optional(),
        replySize: size.optional(),
        expressionTime: positiveDuration.optional(),
        expressionMemory: size.optional(),
        scriptMemory: size.optional(),
        outage: positiveDuration.optional(),
      })
      .optional(),
  });
}
