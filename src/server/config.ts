import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { amqpSettings } from '../brokers/amqp/settings.js';
import { Brokers } from '../brokers/brokers.js';
import { readText } from '../pipeline/load.js';
import type { Environment } from '../pipeline/services.js';
import { Source } from '../pipeline/source.js';
import { validate } from '../pipeline/validate.js';
import { count, size, webUrl } from '../steps/fields.js';
import { isObject, type Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import { authSchema } from './auth.js';

import { kafkaSection } from './brokers/events.js';

import { blobsSettings } from './bucket.js';

import { clusterSettings } from './cluster.js';
import { defaultConfigFile } from './config-file.js';
import { envSchema } from './dialect.js';
import { fetchSettings } from './fetching.js';
import { retentionSettings } from './retention.js';
import type { Edge } from './server.js';
import { webhooksSchema } from './webhooks/settings.js';

const limits = z.strictObject({
  bodySize: size.prefault('16MB').describe('Of a document, or any other JSON body'),
  definitionSize: size.prefault('1MB').describe('Of a pipeline that arrives by API'),
  blobSize: size.prefault('1GB').describe('Of an uploaded file'),
  backlog: count.default(1_000_000).describe('Jobs that wait for room; those that wait for a time or a message aside'),
});

/** Each section stands on a line of its own, and its schema beside the code that reads it. */
const sections = {
  url: webUrl.optional().describe('Where others reach it, if not where it listens'),
  auth: authSchema.optional(),
  env: envSchema.default({}),
  fetch: fetchSettings.prefault({}),
  limits: limits.prefault({}),
  cluster: clusterSettings.prefault({}),
  blobs: blobsSettings.optional(),
  webhooks: webhooksSchema.prefault({}),
  retention: retentionSettings.optional(),
  kafka: kafkaSection.optional(),
  amqp: amqpSettings.optional(),
};

export type Config = z.output<z.ZodObject<typeof sections>> & {
  file: string;
  /** What paths in it are relative to. */
  folder: string;
  /** The settings of each edge that it names. */
  edges: Record<string, unknown>;
};

/** Reads the named file, or else `millrace.yaml` if there is one. Throws a DefinitionError with its mistakes. */
export async function loadConfig(named: string | undefined, edges: readonly Edge[], env: Environment): Promise<Config> {
  const source = await readConfig(named);
  // A key with nothing after it names its edge too.
  const settings = edges.map(({ name, schema }) => [
    name,
    z.preprocess((given) => given ?? {}, schema).exactOptional(),
  ]);
  const schema = z.strictObject({ ...sections, edges: z.strictObject(Object.fromEntries(settings)).prefault({}) });
  const value = withVariables(source.value ?? {}, [], source, env);
  source.throwMistakes();
  return { ...validate(source, schema, value), file: source.file, folder: dirname(source.file) };
}

export async function loadBrokers(named: string | undefined, env: Environment): Promise<Brokers> {
  const { kafka, amqp } = sections;
  return new Brokers(await loadSections({ kafka, amqp }, named, env), dirname(named ?? defaultConfigFile));
}

export async function loadBucket(named: string | undefined, env: Environment): Promise<Config['blobs']> {
  return (await loadSections({ blobs: sections.blobs }, named, env)).blobs;
}

/** For a command that needs neither the other sections nor their variables. */
async function loadSections<Shape extends z.ZodRawShape>(shape: Shape, named: string | undefined, env: Environment) {
  const source = await readConfig(named);
  const own = Object.entries(isObject(source.value) ? source.value : {}).filter(([key]) => Object.hasOwn(shape, key));
  const value = withVariables(Object.fromEntries(own), [], source, env);
  source.throwMistakes();
  return validate(source, z.object(shape), value);
}

async function readConfig(named: string | undefined): Promise<Source> {
  const file = named ?? defaultConfigFile;
  return new Source(file, named !== undefined || existsSync(file) ? await readText(file, 'config') : '');
}

function withVariables(value: Json, at: Path, source: Source, env: Environment): Json {
  if (Array.isArray(value)) return value.map((each, index) => withVariables(each, [...at, index], source, env));
  if (isObject(value)) {
    const members = Object.entries(value).map(([key, each]) => [key, withVariables(each, [...at, key], source, env)]);
    return Object.fromEntries(members);
  }
  if (typeof value !== 'string') return value;
  return value.replace(/\$\{env\.(\w+)\}/g, (written, name: string) => {
    if (!env[name]) source.mistake(at, `the environment variable ${name} is not set`, written);
    return env[name] ?? '';
  });
}
