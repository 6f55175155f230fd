import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { endedBadly, startChild } from '../harness/children.js';
import { withScratch } from '../harness/scratch.js';
import { expectEqual, verifyOutput } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { documentOf } from '../workload/documents.js';
import { writeInput } from '../workload/input.js';
import { annotated, referenceSteps } from '../workload/pipelines.js';

const programTimeoutMs = 5 * 60_000;

/**
 * Takes `count` documents through the reference workload with a peer, on a fresh server, and verifies them.
 * Afterwards `loneCount` more go through one at a time, for their latency.
 */
export function runPeer(peer, count, inFlight, { loneCount = 0, callsNothing = false } = {}) {
  return withScratch((folder) =>
    withStub({}, async (stub) => {
      const settings = {
        input: await writeInput(folder, count),
        output: join(folder, 'out.jsonl'),
        timingFile: join(folder, 'timing.json'),
        stubUrl: stub.url,
        warmUpCount: Math.min(count, Math.ceil(peer.trialCount / 3)),
        loneCount: Math.min(count, loneCount),
        inFlight,
        callsNothing,
      };
      await runProgram(peer, folder, stub, settings);
      await verifyOutput(settings.output, count, (id) => annotated(documentOf(id)));
      const steps = count * referenceSteps.length;
      const calls = steps + (settings.warmUpCount + settings.loneCount) * referenceSteps.length;
      expectEqual('number of calls', await stub.calls(), callsNothing ? 0 : calls);
      const { seconds, cpu, loneMs } = JSON.parse(readFileSync(settings.timingFile, 'utf8'));
      const cpuPerStep = { server: (cpu.server ?? Number.NaN) / steps, program: cpu.program / steps };
      return { seconds, inFlight, stepsPerSecond: steps / seconds, cpuPerStep, loneMs };
    }),
  );
}

async function runProgram(peer, folder, stub, settings) {
  const server = await peer.startServer?.(folder, stub);
  const program = fileURLToPath(new URL(`./programs/${peer.program}`, import.meta.url));
  const ending = await startChild(process.execPath, [program, JSON.stringify({ ...settings, ...server?.addresses })], {
    env: peer.env,
    timeout: programTimeoutMs,
    killSignal: 'SIGKILL',
  }).ended;
  await server?.stop();
  if (ending.status !== 0) throw endedBadly(peer.label, ending);
}
