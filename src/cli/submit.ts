import { randomUUID } from 'node:crypto';
import { devNull } from 'node:os';
import { Inputs } from '../batch/inputs.js';
import type { RunOptions } from '../batch/options.js';
import { ownPathsOf, refuseOverwrite } from '../batch/targets.js';
import { ApiError, type BatchLine, type Client, type Job, type Submission } from '../client/index.js';
import { readable } from '../formats/input/record.js';
import { suggest } from '../pipeline/mistakes.js';
import { defaultDataFolder } from '../store/open.js';
import { Fault } from '../value/fault.js';
import type { JsonObject } from '../value/json.js';
import { defaultLimits } from '../value/limits.js';
import { UsageError } from '../value/usage-error.js';
import { clientOf, print, printJson, type RemoteFlags } from './remote.js';
import { remoteBlobs } from './remote-blobs.js';
import { writingResults } from './submit-output.js';
import { plural, printable } from './terminal.js';

const retryForMs = 30_000;
const inFlightMax = 64;

interface Flags extends RemoteFlags, Pick<RunOptions, 'glob' | 'format' | 'delimiter' | 'headerLine' | 'encoding'> {
  wait?: boolean;
  output?: string;
  each?: boolean;
  label?: Record<string, string>;
  priority?: number;
  key?: string;
}

/** Gives 1 if a record could not be read or, with `--wait`, a job did not come through. */
export async function submitCommand(pipeline: string, files: string[], flags: Flags): Promise<number> {
  if (/\.(?:ya?ml|conf|jsonl|csv)$/.test(pipeline))
    throw new UsageError(`${pipeline} looks like a file; the first argument is the pipeline's name on the server`);
  if (files.length === 0 && process.stdin.isTTY) throw new UsageError('name an input file, or pipe documents in');
  const client = clientOf(flags, retryForMs);
  // A wrong name or address shows at once, before any input is read.
  await clientOf(flags, 0)
    .pipelines.get(pipeline)
    .catch(async (error) => {
      if (error.status === 404) throw new UsageError(await describeUnknown(client, pipeline));
      // A token may be good for submitting alone.
      if (error.status !== 403) throw error;
    });
  const blobs = remoteBlobs(client);
  const named = (files.length === 0 ? ['-'] : files).map((file) => (file === '-' ? { stream: process.stdin } : file));
  const target = flags.output === '-' ? undefined : flags.output;
  const places = { input: named, output: target };
  refuseOverwrite(places, devNull, [], defaultDataFolder);
  const own = ownPathsOf(places, devNull, defaultDataFolder);
  const inputs = new Inputs(
    { ...flags, globs: flags.glob ?? [], own, documentBytes: defaultLimits.documentBytes },
    undefined,
  );
  await inputs.gather(named, blobs.scratch);
  // Read through first, so that a damaged file is refused before any of it is submitted. This also uploads whole files.
  let troubles = 0;
  const complain = (message: string) => {
    troubles++;
    console.error(printable(message));
  };
  for await (const { name, records } of inputs.read(blobs)) {
    for (const record of records) {
      try {
        record.document();
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        complain(`${name}:${record.line}: left out: ${error.message}`);
      }
    }
  }
  async function* documents() {
    for await (const { records } of inputs.read())
      yield* records.map(readable).filter((document) => document !== undefined);
  }
  const submission = { labels: flags.label, priority: flags.priority, idempotencyKey: flags.key ?? randomUUID() };
  const send = flags.each ? sendEach : sendBatch;
  const lines = send({ client, pipeline, documents, submission, flags });
  for await (const line of target ? writingResults(lines, target, documents(), blobs) : lines) {
    const { position, id, status, error, outputs = [] } = line;
    if (flags.json) await printJson(line);
    else if (flags.wait) for (const output of target ? [] : outputs) await printJson(output);
    else if (id) await print(id);
    if (['failed', 'cancelled', 'rejected', 'interrupted'].includes(status))
      complain(`document ${position + 1}${id ? `, job ${id}` : ''}: ${status}${error ? `: ${error.message}` : ''}`);
  }
  return troubles > 0 ? 1 : 0;
}

async function describeUnknown(client: Client, pipeline: string): Promise<string> {
  const [{ tenant, authenticated }, known] = await Promise.all([client.me(), client.pipelines.list()]);
  const names = known.pipelines.map(({ name }) => name);
  const hint = suggest(pipeline, names, 'the pipelines are') || `; register it with PUT /v1/pipelines/${pipeline}`;
  return `there is no pipeline "${pipeline}"${authenticated ? ` for the tenant ${tenant}` : ''}${hint}`;
}

interface Sending {
  client: Client;
  pipeline: string;
  documents(): AsyncIterable<JsonObject>;
  submission: Submission;
  flags: Flags;
}

async function* sendBatch({ client, pipeline, documents, submission, flags }: Sending): AsyncGenerator<BatchLine> {
  const batch = await client.batches.submit(pipeline, documents, submission);
  console.error(`Submitted ${plural((batch.size ?? 0) - batch.rejected, 'document')} as batch ${batch.id}.`);
  if (flags.wait) return yield* client.batches.output(batch.id);
  await (flags.json ? printJson(batch) : print(String(batch.id)));
  if (batch.rejected === 0) return;
  for (const { position, error } of batch.rejectedLines ?? []) yield { position, status: 'rejected', error };
}

async function* sendEach({ client, pipeline, documents, submission, flags }: Sending): AsyncGenerator<BatchLine> {
  const send = async (document: JsonObject, position: number): Promise<BatchLine> => {
    const options = { ...submission, idempotencyKey: `${submission.idempotencyKey}:${position}`, tasks: 0 };
    try {
      return lineOf(await client.jobs[flags.wait ? 'run' : 'submit'](pipeline, document, options), position);
    } catch (error) {
      if (!(error instanceof ApiError && [413, 422].includes(error.status))) throw error;
      return { position, status: 'rejected', error: { code: error.code, message: error.message } };
    }
  };
  const inFlight: Promise<BatchLine>[] = [];
  let position = 0;
  for await (const document of documents()) {
    const sent = send(document, position++);
    // Its failure is thrown when its turn comes.
    sent.catch(() => {});
    if (inFlight.push(sent) >= inFlightMax) yield await (inFlight.shift() as Promise<BatchLine>);
  }
  yield* inFlight;
}

function lineOf(
  { id, status, document, output = document, documents, error, reason }: Job,
  position: number,
): BatchLine {
  const outputs = status === 'completed' ? (documents ?? [output]) : undefined;
  return { position, id, status, outputs, error: error ?? undefined, reason };
}
