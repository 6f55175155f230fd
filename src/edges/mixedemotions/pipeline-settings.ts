import { join } from 'node:path';
import type { Environment } from '../../pipeline/services.js';
import { ConfFile, type Findings, type readConfBytes } from './conf-file.js';
import type { Position } from './hocon/syntax.js';
import { type ModuleKind, readService, type ServiceSettings } from './service-settings.js';

export interface ModuleSettings {
  name: string;
  file: string;
  service: ServiceSettings;
}

export interface IndexSettings {
  url: URL;
  index: string;
  documentType: string;
}

export interface PipelineSettings {
  modules: ModuleSettings[];
  mesosDns: URL | undefined;
  elasticsearch: IndexSettings | undefined;
  outputFile: string | undefined;
  runTimeoutMs: number | undefined;
}

/** Reads a pipeline file and the service files that it names. The result is whole only if no mistake was found. */
export async function readPipeline(
  conf: ConfFile,
  env: Environment,
  findings: Findings,
  read: typeof readConfBytes,
): Promise<PipelineSettings> {
  conf.require(
    ['modules'],
    conf.has('requestUrl') ? '; this is a service file, so name the pipeline that uses it' : '',
  );
  const listed = conf.texts('modules');
  const uses = (kind: ModuleKind) => listed.some(({ text }) => text.startsWith(`${kind}_`));
  const folderOf = (kind: ModuleKind) => {
    if (!uses(kind)) return undefined;
    conf.require([`${kind}_conf_folder`], ` for ${kind} modules`);
    return conf.text(`${kind}_conf_folder`);
  };
  const folders = { rest: folderOf('rest'), docker: folderOf('docker') };

  const readModule = async (name: string, at: Position): Promise<ModuleSettings | undefined> => {
    const [, kind, stem] = (/^(rest|docker)_(.+)$/s.exec(name) ?? []) as [string?, ModuleKind?, string?];
    const refuse = (reason: string) => void conf.mistakeAt(at, `modules: "${name}": ${reason}`);
    if (!kind) return refuse('a name is rest_ or docker_ and then its file\'s name without ".conf"');
    if (/(?:^|[/\\])\.\.[/\\]/.test(stem ?? '')) return refuse(`its file must lie within ${kind}_conf_folder`);
    const folder = folders[kind];
    if (folder === undefined) return undefined;
    const file = join(folder, `${stem}.conf`);
    const bytes = await read(file);
    if (typeof bytes === 'string') return refuse(bytes);
    const serviceConf = new ConfFile(file, bytes, env, findings);
    const service = serviceConf.usable ? readService(serviceConf, kind) : undefined;
    return service && { name, file, service };
  };
  const modules = new Map<string, ModuleSettings | undefined>();
  for (const { text, at } of listed) if (!modules.has(text)) modules.set(text, await readModule(text, at));

  const outputKey = conf.spelling('outputFilePath', 'output_file_path');
  const outputFile = conf.text(outputKey);
  if (outputFile === '') conf.mistake(outputKey, 'this cannot be empty; leave it out for no file');
  const timeoutKey = conf.spelling('executionTimeoutSeconds', 'ExecutionTimeoutSeconds');
  const seconds = conf.number(timeoutKey, 'a number of seconds above 0', (value) => value > 0);
  return {
    modules: listed.flatMap(({ text }) => modules.get(text) ?? []),
    mesosDns: uses('docker') ? conf.address(`${conf.spelling('mesos_dns', 'mesos-dns')}.`) : undefined,
    elasticsearch: conf.has('elasticsearch') ? readElasticsearch(conf) : undefined,
    outputFile,
    runTimeoutMs: seconds === undefined ? undefined : seconds * 1000,
  };
}

function readElasticsearch(conf: ConfFile): IndexSettings | undefined {
  const url = conf.address('elasticsearch.');
  conf.require(['elasticsearch.indexName']);
  const index = conf.text('elasticsearch.indexName');
  if (index === '') conf.mistake('elasticsearch.indexName', 'this cannot be empty');
  const documentType = conf.text('elasticsearch.documentType') ?? 'doc';
  if (url && /^93\d\d$/.test(url.port)) {
    const httpPort = Number(url.port) - 100;
    conf.notice('elasticsearch.port', `${url.port} is for the transport protocol, so HTTP port ${httpPort} is used`);
    url.port = String(httpPort);
  }
  return url && index ? { url, index, documentType } : undefined;
}
