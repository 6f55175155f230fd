import { existsSync, readFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import * as z from 'zod';
import { nodesOf } from '../core/plan.js';
import type { Version } from '../hub/pipelines.js';
import { Problem } from '../hub/problem.js';
import { compilePipeline, type LoadOptions, type Pipeline, readText } from '../pipeline/load.js';
import { Source } from '../pipeline/source.js';
import type { StoredDefinition, Written } from '../store/definitions.js';
import { defaultTenant } from '../store/journal.js';
import { UsageError } from '../value/usage-error.js';
import { tenantName } from './auth.js';
import { pipelineFilesIn } from './pipeline-files.js';
import type { Server } from './server.js';

// Our own format on a server: trusted from the operator's folder, restricted from anywhere else.

const dialect = 'millrace';
/** A few calls of pipelines that each call others twice would otherwise make a plan without end. */
const stepsMax = 20_000;

const origin = z
  .string()
  .refine(
    (text) => /^https?:\/\/[^/?#@*]+\/?$/.test(text) && URL.canParse(text),
    'must be an origin, such as https://api.example.com',
  )
  .transform((text) => new URL(text).origin);
const origins = z.array(origin).min(1);

export const envSchema = z
  .record(z.string(), z.union([origins, z.strictObject({ origins, tenants: z.array(tenantName).optional() })]))
  .describe('The variables that definitions from the API may read, each with the origins that it may be sent to');

/** What is stored with a definition, so that it compiles the same after what it calls has changed. */
type Context = { file: string; texts: Record<string, string> } | { calls: [name: string, version: number][] };

export function compileWritten(server: Server, written: Written, tenant: string): Promise<Pipeline> {
  const context = written.context as Context | null;
  if (context && 'file' in context)
    return compileFile(server, context.file, written.source, (file) => context.texts[file]);
  const pinned = new Map(context?.calls);
  const find = async (name: string) =>
    pinned.has(name) ? server.hub.pipelines.find(tenant, name, pinned.get(name)) : undefined;
  // A run's definition names modules and variables of some other folder and shell, and is only ever shown.
  return compileRestricted(server, written, tenant, find, (written as StoredDefinition).version === null);
}

/** Registers a definition from the API, with the pipelines that it calls as they are now. */
export async function registerSource(server: Server, tenant: string, name: string, source: string) {
  const { pipelines } = server.hub;
  const calls = new Map<string, number>();
  await compileRestricted(server, { name, source }, tenant, async (called) => {
    const found = await pipelines.find(tenant, called, calls.get(called));
    if (found) calls.set(called, found.definition.version as number);
    return found;
  });
  return pipelines.register(tenant, { name, dialect, source, context: { calls: [...calls] } });
}

/** Registers each pipeline file of a folder for the default tenant, unless one of them has a mistake. */
export async function registerFolder(server: Server, folder: string): Promise<void> {
  const found = new Map<string, { file: string; written: Written }>();
  for (const file of await pipelineFilesIn(folder, server.config.file)) {
    const read = server.fileReaders.get(extname(file).toLowerCase());
    const written = await (read ? read(file) : readOwnFormat(server, file));
    if (!written) continue;
    const twin = found.get(written.name)?.file;
    if (twin) throw new UsageError(`${twin} and ${file} both name their pipeline "${written.name}"`);
    found.set(written.name, { file, written });
  }
  if (found.size === 0) server.log.warn({}, `${folder} holds no pipeline`);
  for (const { written } of found.values()) await server.hub.pipelines.register(defaultTenant, written);
}

async function readOwnFormat(server: Server, file: string): Promise<Written> {
  const source = await readText(file);
  const texts: Record<string, string> = {};
  const { name } = await compileFile(server, file, source, (called) => {
    if (existsSync(called)) texts[called] ??= readFileSync(called, 'utf8');
    return texts[called];
  });
  return { name, dialect, source, context: { file, texts } };
}

function loadingIn({ loading, kindsIn }: Server, folder: string): LoadOptions {
  return { ...loading, bundledKinds: kindsIn(folder) };
}

function compileFile(server: Server, file: string, text: string, calledText: LoadOptions['calledText']) {
  return compilePipeline(new Source(file, text), dirname(file), {
    ...loadingIn(server, dirname(file)),
    tenant: defaultTenant,
    calledText,
  });
}

async function compileRestricted(
  server: Server,
  { name, source }: Pick<Written, 'name' | 'source'>,
  tenant: string,
  find: (name: string) => Promise<Version | undefined>,
  onlyToShow = false,
): Promise<Pipeline> {
  const listed = new Map<string, string[]>();
  for (const [variable, given] of Object.entries(onlyToShow ? {} : server.config.env)) {
    if (Array.isArray(given)) listed.set(variable, given);
    else if (given.tenants?.includes(tenant) ?? true) listed.set(variable, given.origins);
  }
  const calledPipeline = async (called: string) => {
    if (called === name) return 'a pipeline cannot call itself; use a loop';
    const found = await find(called);
    return found?.pipeline ?? found?.broken ?? `there is no pipeline "${called}"; register it first`;
  };
  const options = { ...loadingIn(server, '.'), tenant, name, restricted: true, listed, calledPipeline, onlyToShow };
  const pipeline = await compilePipeline(new Source(`${name}.yaml`, source), '.', options);
  let steps = 0;
  for (const _ of nodesOf(pipeline.plan)) {
    if (++steps > stepsMax)
      throw new Problem(400, 'definition', `with those that it calls, it has over ${stepsMax} steps`);
  }
  return pipeline;
}
