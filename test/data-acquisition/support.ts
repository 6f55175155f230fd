import { expect } from 'vitest';
import { until } from '../brokers/support.js';

export const [orgA, orgB] = ['aaaaaaaa-0000-4000-8000-000000000001', 'bbbbbbbb-0000-4000-8000-000000000002'];

export const configOf = (settings = {}, more = {}) => ({
  'millrace.yaml': { ...more, edges: { dataAcquisition: settings } },
});

export { until };

export const acquire = (caller, source, more = {}) =>
  caller.ok('POST', '/rest/das/requests', { source, title: 'A title', orgUUID: orgA, ...more });

export const requestOf = (caller, { id }) => caller.ok('GET', `/rest/das/requests/${id}`);

/** The request, once it has ended. */
export const ended = (caller, request) =>
  until(async () => {
    const now = await requestOf(caller, request);
    expect(['FINISHED', 'ERROR']).toContain(now.state);
    return now;
  });

export const dataSetOf = async (caller, { id }) => (await caller.ok('GET', `/rest/datasets/${id}`))._source;

export const jobOf = async (server, { id }) =>
  server.job((await server.ok('GET', `/v1/jobs?externalId=${id}`)).jobs[0].id);

export const metadata = (more = {}) => ({
  ...{ title: 'A title', category: 'other', orgUUID: orgA, isPublic: false, format: 'CSV', dataSample: 'a,b' },
  ...{ sourceUri: 'http://www.example.com/file', targetUri: 'hdfs://store/folder/file', recordCount: 1, size: 8 },
  ...more,
});
