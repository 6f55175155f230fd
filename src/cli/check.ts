import { nodesOf } from '../core/plan.js';
import { type Checked, checkEdgeFile, checkServed } from '../edges/check.js';
import { loadPipeline } from '../edges/load.js';
import { DefinitionError } from '../pipeline/mistakes.js';
import { plural, printable } from './terminal.js';

export async function checkCommand(files: string[]): Promise<number> {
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

async function checkPipeline(file: string): Promise<Checked> {
  const { plan, notices = [] } = await loadPipeline(file);
  return { count: new Set(Array.from(nodesOf(plan), ({ node }) => node.id)).size, of: 'step', notices };
}
