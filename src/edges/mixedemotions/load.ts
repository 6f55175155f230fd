import { basename, extname } from 'node:path';
import type { LoadOptions, Pipeline } from '../../pipeline/load.js';
import { DefinitionError, type Mistake, unreadable } from '../../pipeline/mistakes.js';
import { defaultLimits } from '../../value/limits.js';
import { ConfFile, type Findings, readConfBytes } from './conf-file.js';
import { idOf, indexStep } from './elasticsearch.js';
import { Endpoints } from './endpoints.js';
import { moduleSteps } from './module.js';
import { type PipelineSettings, readPipeline } from './pipeline-settings.js';
import { planOf } from './pivot.js';

interface Reading {
  read?: typeof readConfBytes;
  /** The only folders from which a record may have a file uploaded. */
  uploadFolders?: readonly string[];
}

/** Compiles a MixedEmotions pipeline file and its service files. Throws a DefinitionError that lists their mistakes. */
export async function loadConf(
  file: string,
  { env = process.env }: LoadOptions,
  { read = readConfBytes, uploadFolders }: Reading = {},
): Promise<Pipeline> {
  const bytes = await read(file);
  if (typeof bytes === 'string') throw unreadable(file, bytes);
  const findings: Findings = { mistakes: [], notices: [] };
  const conf = new ConfFile(file, bytes, env, findings);
  const settings = conf.usable ? await readPipeline(conf, env, findings, read) : undefined;
  if (!settings || findings.mistakes.length > 0) throw new DefinitionError(inOrder(findings.mistakes, file));

  const name = basename(file, extname(file));
  const { modules, elasticsearch, outputFile, runTimeoutMs } = settings;
  for (const { service } of modules) if (service.request.upload) service.request.upload.folders = uploadFolders;
  return {
    name,
    plan: { ...planOf(name, stepsOf(settings)), runTimeoutMs },
    limits: defaultLimits,
    definition: { name, dialect: 'mixedemotions', source: conf.source },
    identity: identityOf(settings),
    files: [file, ...new Set(modules.map((module) => module.file))],
    notices: findings.notices,
    keyOf: elasticsearch && idOf,
    defaults: {
      output: outputFile ?? (elasticsearch ? false : undefined),
      presumedFormat: 'jsonl',
      trailingComma: true,
    },
  };
}

function stepsOf({ modules, mesosDns, elasticsearch }: PipelineSettings) {
  const endpoints = new Endpoints();
  const ids: string[] = [];
  const steps = modules.flatMap(({ name, service }, position) => {
    const id = ids.includes(name) ? `${name} (${position + 1})` : name;
    ids.push(id);
    const { place } = service;
    const uploads = service.request.upload !== undefined;
    const endpoint =
      typeof place === 'string' ? endpoints.discovered(place, mesosDns as URL, uploads) : endpoints.at(place, uploads);
    return moduleSteps(id, service, endpoint);
  });
  return elasticsearch ? [...steps, indexStep(elasticsearch, endpoints.at(elasticsearch.url), ids)] : steps;
}

function identityOf({ modules, mesosDns, elasticsearch }: PipelineSettings): string {
  // A delay is a step, and a stored job knows its place by counting steps. So having one counts, but not its length.
  const own = modules.map(({ name, service }) => [name, { ...service, delayMs: service.delayMs > 0, timeoutMs: 0 }]);
  return JSON.stringify([own, mesosDns, elasticsearch]);
}

function inOrder(mistakes: Mistake[], first: string): Mistake[] {
  const files = [first, ...mistakes.map(({ file }) => file)];
  return mistakes.toSorted(
    (one, other) =>
      files.indexOf(one.file) - files.indexOf(other.file) || one.line - other.line || one.column - other.column,
  );
}
