import { nodesOf } from '../core/plan.js';
import { loadPipeline } from '../edges/load.js';
import { DefinitionError } from '../pipeline/mistakes.js';
import { plural, printable } from './terminal.js';

export async function checkCommand(files: string[]): Promise<number> {
  let exitCode = 0;
  for (const file of files) {
    try {
      const { plan, notices = [] } = await loadPipeline(file);
      for (const notice of notices) console.error(printable(notice));
      console.log(`${file}: ok, ${plural(new Set(Array.from(nodesOf(plan), ({ node }) => node.id)).size, 'step')}`);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      console.error(error.message);
      exitCode = 2;
    }
  }
  return exitCode;
}
