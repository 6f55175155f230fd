import { basename } from 'node:path';
import { statOf } from '../batch/targets.js';
import { nodesOf } from '../core/plan.js';
import { type Checked, checkEdgeFile, checkServed, isPartOfPipeline } from '../edges/check.js';
import { loadPipeline } from '../edges/load.js';
import { DefinitionError } from '../pipeline/mistakes.js';
import { defaultConfigFile } from '../server/config-file.js';
import { pipelineFilesIn } from '../server/pipeline-files.js';
import { plural, printable } from './terminal.js';

export async function checkCommand(paths: string[]): Promise<number> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  let exitCode = 0;
  for (const file of files) {
    const findings = await checkServed(file);
    for (const { ok, text } of findings ?? []) {
      (ok ? console.log : console.error)(
        text
          .split('\n')
          .map((line) => printable(line))
          .join('\n'),
      );
      if (!ok) exitCode = 2;
    }
    if (findings) continue;
    try {
      if (basename(file) === defaultConfigFile) {
        await (await import('../edges/serve.js')).checkConfig(file);
        console.log(`${file}: ok`);
        continue;
      }
      const { count, of, notices } = (await checkEdgeFile(file, files)) ?? (await checkPipeline(file));
      for (const notice of notices) console.error(printable(notice));
      console.log(`${file}: ok, ${plural(count, of)}`);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      console.error(error.message);
      exitCode = 2;
    }
  }
  return exitCode;
}

/** A folder stands for what `serve --pipelines` would read there, unless an edge finds definitions of its own in it. */
async function filesAt(path: string): Promise<string[]> {
  if (!statOf(path)?.isDirectory()) return [path];
  const files: string[] = [];
  for (const file of await pipelineFilesIn(path, defaultConfigFile)) {
    if (await checkServed(file)) return [path];
    if (!(await isPartOfPipeline(file))) files.push(file);
  }
  return files.length > 0 ? files : [path];
}

async function checkPipeline(file: string): Promise<Checked> {
  const { plan, notices = [] } = await loadPipeline(file);
  return { count: new Set(Array.from(nodesOf(plan), ({ node }) => node.id)).size, of: 'step', notices };
}
