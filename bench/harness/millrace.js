import { createReadStream, createWriteStream, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline as pipe } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { endedBadly } from './children.js';
import { startMeasuredNode } from './measure.js';

export const main = resolve(
  process.env.MILLRACE_MAIN ?? fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url)),
);

/**
 * Starts `millrace run` with default settings. Its data and output lie in `folder`,
 * so a second run in the same folder resumes or repeats the first. `pipeline` is a definition, or the name of its file.
 */
export function startMillrace({
  folder,
  pipeline,
  input,
  outputName = 'out.jsonl',
  piped = false,
  probed,
  flags = [],
}) {
  if (!existsSync(main)) throw new Error(`${main} is missing. Run "npm run build" first.`);
  const output = join(folder, outputName);
  const data = join(folder, 'data');
  // An earlier run's output must not pass for this one's.
  rmSync(output, { force: true });
  const pipelineFile = typeof pipeline === 'string' ? pipeline : 'pipeline.yaml';
  if (pipelineFile !== pipeline) writeFileSync(join(folder, pipelineFile), JSON.stringify(pipeline, null, 2));

  const files = piped ? ['-'] : [input, '-o', output];
  const child = startMeasuredNode([main, 'run', pipelineFile, ...files, '--data', data, ...flags], {
    folder,
    probed,
    stdio: piped ? 'pipe' : undefined,
  });
  const pipes = piped
    ? [pipe(createReadStream(input), child.process.stdin), pipe(child.process.stdout, createWriteStream(output))]
    : [];
  // A broken pipe shows as the exit status or as wrong output, and both say more than its error does.
  const measured = Promise.allSettled(pipes).then(async () => ({ ...(await child.measured), output, data }));
  return { ...child, measured };
}

/** Runs to the end. With `mayFail`, failed documents are left for the scenario to count. */
export async function runMillrace({ mayFail = false, ...settings }) {
  const run = await startMillrace(settings).measured;
  const endedWithFailures = run.status === 1 && existsSync(run.output);
  if (run.status !== 0 && !(mayFail && endedWithFailures)) throw endedBadly('millrace', run);
  return run;
}
