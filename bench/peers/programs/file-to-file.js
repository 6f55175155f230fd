import { readFileSync, writeFileSync } from 'node:fs';
import { mapAsClients } from '../../harness/clients.js';
import { cpuSecondsOf } from '../../harness/usage.js';

/** What the harness asks of this peer's process. */
export const settings = JSON.parse(process.argv[2]);

/**
 * Times `processAll(documents)` from reading the input to having written the output, then exits.
 * Unlike Millrace, a peer may hold everything in memory, and starts the clock connected and warm.
 */
export async function timeFileToFile(processAll) {
  await processAll(readDocuments().slice(0, settings.warmUpCount));

  const cpuBefore = cpuMicroseconds();
  const startedAt = performance.now();
  const results = await processAll(readDocuments());
  writeFileSync(settings.output, results.map((document) => `${JSON.stringify(document)}\n`).join(''));
  const seconds = (performance.now() - startedAt) / 1000;
  const { server, program } = cpuMicroseconds();
  const cpu = { server: server - cpuBefore.server, program: program - cpuBefore.program };

  const loneMs = [];
  for (const document of readDocuments().slice(0, settings.loneCount)) {
    const sentAt = performance.now();
    await processAll([document]);
    loneMs.push(performance.now() - sentAt);
  }

  writeFileSync(settings.timingFile, JSON.stringify({ seconds, cpu, loneMs }));
  process.exit(0);
}

/** Maps in order, with `settings.inFlight` documents at a time. */
export const mapInFlight = (documents, processOne) => mapAsClients(settings.inFlight, documents, processOne);

function cpuMicroseconds() {
  const { user, system } = process.cpuUsage();
  return { program: user + system, server: cpuSecondsOf(settings.serverPid) * 1e6 || Number.NaN };
}

function readDocuments() {
  const lines = readFileSync(settings.input, 'utf8').trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}
