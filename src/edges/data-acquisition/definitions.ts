import type { Json, JsonObject } from '../../value/json.js';
import type { Settings } from './edge.js';

// The bundled pipelines. Each organisation has its own copies, in which its name is fixed.

export const acquiring = 'dataAcquisition';
export const removing = 'dataAcquisitionRemoval';
export const tokenVariable = 'WORKER_TOKEN';

/** The steps whose ends are a request's states, and that callbacks are for. */
export const stages = { validate: 'validate', download: 'download', parse: 'parse' } as const;

/** A path with a segment "..", however it is written. */
export const climbing = /(?:^|[/\\]|%2f|%5c)(?:\.|%2e){2}(?:$|[/\\]|%2f|%5c)/i;

const unvalidated = "${doc.state === 'NEW'}";
const undownloaded = "${doc.state === 'NEW' || doc.state === 'VALIDATED'}";
const leaseDefaultMs = { http: 60 * 60_000, kafka: 10 * 60_000 };

export function acquisitionOf(settings: Settings, organisation: string): JsonObject {
  const { http } = settings;
  const opening = [
    { id: 'admit', admitRequest: {} },
    { id: 'finished', when: "${doc.state === 'FINISHED'}", stop: { status: 'completed' } },
    { id: 'failed', when: "${doc.state === 'ERROR'}", stop: { status: 'failed', reason: 'it was imported as ERROR' } },
  ];
  if (!http) return { name: acquiring, steps: [...opening, ...ownStages(settings)] as Json[] };
  return {
    name: acquiring,
    services: servicesOf(http),
    steps: [...opening, ...calledStages(settings, organisation)] as Json[],
  };
}

export function removalOf(http: NonNullable<Settings['http']>, organisation: string): JsonObject {
  const path = `/rest/filestore/orgId/${organisation}/fileId/\${doc.fileId}/`;
  const step = { id: 'remove', http: { service: 'downloader', method: 'DELETE', path, reply: 'text' }, pick: true };
  return { name: removing, services: servicesOf(http), steps: [step] };
}

const validatesNothing = { id: stages.validate, when: unvalidated, set: true };

/** In the server, or on topics. */
function ownStages({ kafka, attempts, timeout, lease = leaseDefaultMs.kafka }: Settings): JsonObject[] {
  const retry = { attempts };
  const onTopic = (topic: string, value: Json) => ({ askTopic: { topic, value, lease, timeout }, retry });
  const here = (step: JsonObject) => ({ ...step, retry, timeout: `${timeout}ms` });
  const source = { url: '${doc.source}' };
  const file = { file: '${doc.file}' };
  const fields = ['id', 'userId', 'source', 'category', 'title', 'orgUUID', 'publicRequest'];
  const request = Object.fromEntries(fields.map((name) => [name, `\${doc.${name}}`]));
  const record = [
    'id',
    'title',
    'category',
    'format',
    'source',
    'public',
    'file',
    'location',
    'recordCount',
    'sample',
    'meta',
  ];
  return [
    kafka ? { id: stages.validate, when: unvalidated, ...onTopic(kafka.validation, request) } : validatesNothing,
    {
      id: stages.download,
      when: undownloaded,
      ...(kafka ? onTopic(kafka.downloader, source) : here({ fetch: source })),
      into: 'file',
    },
    {
      id: 'missing',
      when: '${!doc.file}',
      stop: { status: 'failed', reason: 'the source is not http: or https:, and idInObjectStore names no blob' },
    },
    { id: stages.parse, ...(kafka ? onTopic(kafka.metaparser, file) : here({ inspect: file })) },
    { id: 'describe', describeDataSet: {} },
    { id: 'store', catalog: Object.fromEntries(record.map((name) => [name, `\${steps.describe.${name}}`])) },
  ];
}

function calledStages({ attempts, timeout, lease = leaseDefaultMs.http }: Settings, orgUUID: string): JsonObject[] {
  const call = (service: string, path: string, body: JsonObject) => ({
    http: { service, path, body, callback: { lease: `${lease}ms`, timeout: `${timeout}ms` } },
    retry: { attempts },
  });
  const callback = (worker: string) => `\${callback.replace('*', '${worker}/' + doc.id)}`;
  const fields = ['id', 'source', 'idInObjectStore', 'title', 'category', 'publicRequest'];
  return [
    validatesNothing,
    {
      id: stages.download,
      when: undownloaded,
      ...call('downloader', '/rest/downloader/requests', {
        orgUUID,
        source: '${doc.source}',
        callback: callback('downloader'),
      }),
      into: 'idInObjectStore',
    },
    // Any member of the organisation can post a result, and the parser reads with the service's credential.
    {
      id: 'outside',
      when: `\${doc.idInObjectStore !== null && (typeof doc.idInObjectStore !== 'string' || ${climbing}.test(doc.idInObjectStore))}`,
      stop: { status: 'failed', reason: "the object's path leaves the organisation's store" },
    },
    {
      id: stages.parse,
      ...call('parser', '/rest/metadata', {
        ...Object.fromEntries(fields.map((name) => [name, `\${doc.${name}}`])),
        ...{ orgUUID, callbackUrl: callback('metadata') },
      }),
    },
  ];
}

function servicesOf({ downloader, parser, token }: NonNullable<Settings['http']>): JsonObject {
  const headers: JsonObject = token ? { authorization: `Bearer \${env.${tokenVariable}}` } : {};
  return { downloader: { url: downloader, headers }, parser: { url: parser, headers } };
}
