import * as z from 'zod';
import { topicName } from '../brokers/kafka/settings.js';
import { condition, count, duration, measured, path, positiveDuration, size, template } from '../steps/fields.js';
import { indexSchema } from '../steps/index/schema.js';
import type { StepKind } from '../steps/kind.js';
import { parseDuration } from '../value/duration.js';

const retry = {
  attempts: count.optional().describe('How many in all, the first included'),
  delay: duration.optional().describe('Before the second attempt; it doubles each time'),
  maxDelay: duration.optional().describe('The longest that the delay grows'),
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
  url: z
    .union([z.string(), z.array(z.string()).min(1)])
    .optional()
    .describe('Its address, or several to balance between'),
  discover: z
    .strictObject({
      srv: z.string().optional().describe('A name with SRV records'),
      server: z.string().optional().describe("A DNS server other than the system's, as IP or IP:port"),
      mesosDns: z.strictObject({ url: z.string(), service: z.string() }).optional(),
      scheme,
    })
    .optional(),
  headers: pairs.optional().describe('Sent with every call; may read ${env.NAME}'),
  query: pairs.optional().describe('Added to every URL; may read ${env.NAME}'),
  concurrency: count.optional().describe('A ceiling; below it Millrace adapts to the service'),
  rate: z
    .union([rate, z.array(rate)])
    .optional()
    .describe('Never exceeded; such as 200/s or {limit: 90000/min, of: cost}'),
  timeout: positiveDuration.optional().describe('For one call, from when it is sent'),
  retry: z
    .strictObject({ ...retry, countOutages: z.boolean().optional() })
    .optional()
    .describe('The policy for the steps that call it'),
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
  proxy: z
    .union([z.string(), z.literal(false)])
    .optional()
    .describe("A proxy's URL, or false for none"),
});

const kafkaSource = z.strictObject({
  topic: topicName,
  group: z
    .string()
    .regex(/^[\w.-]{1,249}$/, 'may hold letters, digits, dots, _ and -')
    .optional()
    .describe('By default one for this pipeline and store alone'),
  from: z.enum(['earliest', 'latest']).optional().describe('Where a new group starts; by default the earliest record'),
});

export type KafkaSource = z.output<typeof kafkaSource>;

const onError = z.enum(['fail', 'continue']).optional();
/** Names go into indexes, and PostgreSQL refuses an entry of more than 2,704 bytes. */
const nameLengthMax = 200;

const stopStatus = z.enum(['completed', 'dropped', 'failed']);

export const common = {
  id: z
    .string()
    .max(nameLengthMax)
    .regex(
      /^(?!__proto__$)[\p{L}_][\p{L}\p{M}\p{N}_-]*$/u,
      'must start with a letter and hold only letters, digits, _ and -',
    )
    .describe('Later steps read its output as steps.<id>'),
  description: z.string().optional(),
  when: condition.optional().describe('False skips the step'),
  pick: template.optional().describe("The step's output, from its result"),
  expect: condition.optional().describe('False rejects the output'),
  warn: z.string().optional().describe('Text to count in the summary, or a false value for none'),
  into: path.optional().describe('Where in the document the output goes; "." merges it in at the top'),
  retry: z.strictObject(retry).optional().describe("In place of the service's policy"),
  timeout: positiveDuration.optional().describe('For one attempt; on a step that holds others, for all of them'),
  cost: z
    .union([z.string(), z.number().min(0)])
    .optional()
    .describe("What the call counts toward its service's rates"),
  cache: z.union([z.boolean(), positiveDuration]).optional().describe('true or a lifetime; false never reuses a call'),
  batch: z
    .strictObject({
      item: template.describe('What this document adds to ${batch}'),
      size: count.optional().describe('The most items in one call'),
      cost: z.number().positive().optional().describe('The most that one call may cost'),
      wait: duration.optional().describe('How long a call waits for more items'),
      results: z.string().optional().describe('The list in the reply that has one result per item'),
    })
    .optional()
    .describe('Lets several documents share one call'),
  onError: onError.describe('continue goes on without its output, and notes the failure in job.errors'),
};

/** The kinds that the core runs itself. */
export function controls<Steps extends z.ZodType>(steps: Steps) {
  return {
    set: template.describe('A value, which is the result'),
    switch: z
      .array(z.strictObject({ when: condition.optional(), steps }))
      .min(1)
      .describe('Runs the first branch that matches'),
    parallel: z.record(z.string(), steps).describe('Runs named lists of steps at once'),
    forEach: z
      .strictObject({ in: template, steps, concurrency: count.optional(), onError })
      .describe('Runs steps for each item of a list, and gives their outputs in order'),
    split: z
      .strictObject({ in: template, as: path, concurrency: count.optional() })
      .describe('The document goes on as one copy per item'),
    loop: z
      .strictObject({ steps, until: condition.optional(), max: count.optional() })
      .describe('Repeats steps until a condition holds, or max times'),
    call: z.strictObject({ pipeline: z.string(), input: template.optional() }).describe('Runs another pipeline file'),
    stop: z
      .union([stopStatus, z.strictObject({ status: stopStatus.optional(), reason: z.string().optional() })])
      .describe('Ends the job here'),
    wait: z
      .strictObject({
        for: z.union([z.string(), z.number()]).optional(),
        until: z.string().optional(),
        signal: z.string().optional().describe("The name of a signal, whose body is the step's result"),
        timeout: positiveDuration.optional().describe('How long to wait for the signal'),
        default: template.optional().describe('The result if it does not come in time; without this, the step fails'),
      })
      .describe('Waits for a time such as 30s, until a moment, or for a signal'),
    index: indexSchema,
  };
}

type Controls = ReturnType<typeof controls<z.ZodType<unknown[]>>>;
export type ControlSettings = { [Kind in keyof Controls]: z.output<Controls[Kind]> };
export type StepSettings = z.output<z.ZodObject<typeof common>> & Partial<ControlSettings> & Record<string, unknown>;
export type ServiceSettings = z.output<typeof service>;
export type PipelineSettings = z.output<ReturnType<typeof pipelineSchema>>;

export const commonKeys = Object.keys(common);
export const controlKinds = Object.keys(controls(z.unknown()));

export function pipelineSchema(kinds: readonly StepKind[]) {
  const steps: z.ZodType<StepSettings[]> = z.array(z.lazy(() => step));
  const settings = { ...Object.fromEntries(kinds.map(({ name, schema }) => [name, schema])), ...controls(steps) };
  const optional = Object.entries(settings).map(([name, schema]) => [name, schema.optional()]);
  const step = z.strictObject({ ...common, ...Object.fromEntries(optional) }) as unknown as z.ZodType<StepSettings>;
  return z.strictObject({
    $schema: z.string().optional(),
    name: z.string().min(1).optional().describe("By default the file's name"),
    description: z.string().optional(),
    use: z.array(z.string()).optional().describe('Modules that add step kinds'),
    services: z.record(z.string().max(nameLengthMax), service).optional().describe('What steps call, by name'),
    source: z.strictObject({ kafka: kafkaSource }).optional().describe('Where a server takes documents from'),
    steps: steps.describe('What each document goes through, in order'),
    output: template.optional().describe('What is written for each document; by default all of it'),
    timeout: positiveDuration.optional().describe("Each job's deadline"),
    runTimeout: positiveDuration.optional().describe('A deadline for the whole run; it starts afresh on a resume'),
    onFailure: steps.optional().describe('Steps that run when a job fails; they can read error'),
    limits: z
      .strictObject({
        documentSize: size.optional(),
        replySize: size.optional(),
        expressionTime: positiveDuration.optional(),
        expressionMemory: size.optional(),
        scriptMemory: size.optional(),
        outage: positiveDuration.optional(),
      })
      .optional()
      .describe('What one document may cost'),
  });
}
