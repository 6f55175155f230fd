import { execFileSync } from 'node:child_process';
import { createServer } from 'node:https';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { onBothStores } from '../catalog/stores.js';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';
import { startStub } from '../support/stub.js';
import { hostOf, pdfOf, sha256, zipOf } from './helpers.js';

/** Its check values are those of no password that a reader would try, the empty one included. */
const lockedPdf = Buffer.from(
  pdfOf('secret')
    .toString('latin1')
    .replace(
      '/Root',
      `/Encrypt << /Filter /Standard /V 2 /R 3 /Length 128 /P -4 /O <${'1'.repeat(64)}> /U <${'2'.repeat(64)}> >> /ID [<0123> <0123>] /Root`,
    ),
  'latin1',
);
const table = 'a,b\n1,2\n3,4\n';
const files = {
  '/open.pdf': pdfOf('first page', 'second page'),
  '/table.csv.gz': gzipSync(table),
  '/locked.pdf': lockedPdf,
  '/locked.zip': zipOf({ 'a.txt': 'a text that is long enough for a header' }, { encrypted: true }),
};
const pipeline = {
  steps: [
    { id: 'get', fetch: { url: '${doc.url}' }, into: 'file', retry: { attempts: 2, delay: '1ms' } },
    { id: 'look', inspect: { file: '${doc.file}' }, into: 'facts' },
    { id: 'read', extract: { file: '${doc.file}' }, pick: '${result.text}', into: 'text' },
  ],
};

async function startSource(project, name) {
  const key = `-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout ${name}.key`;
  const args = `req -x509 ${key} -out ${name}.pem -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
  execFileSync('openssl', args.split(' '), { cwd: project.folder, stdio: 'pipe' });
  const create = (listener) =>
    createServer({ key: project.text(`${name}.key`), cert: project.text(`${name}.pem`) }, listener);
  return startStub(({ path }) => files[path], { scheme: 'https', create });
}

onBothStores(
  (define) => describeWith('postgres', 'on PostgreSQL', define),
  () => {
    test('a server fetches over https, inspects and extracts, and a locked file or a strange certificate fails one job', async () => {
      const project = createProject();
      const [source, stranger] = [await startSource(project, 'known'), await startSource(project, 'strange')];
      project.write('millrace.yaml', { fetch: { allow: [source, stranger].map(hostOf) } });
      const server = await startServer({}, { project, env: { NODE_EXTRA_CA_CERTS: project.path('known.pem') } });
      await server.register('files', pipeline);
      const urls = [...Object.keys(files).map((path) => source.url + path), `${stranger.url}/open.pdf`];
      const [pdf, csv, ...failed] = await Promise.all(
        urls.map(async (url) => server.ended((await server.submit('files', { url })).id)),
      );
      expect(pdf.document).toMatchObject({
        text: 'first page\n\nsecond page',
        facts: { mediaType: 'application/pdf' },
      });
      expect(csv.document).toMatchObject({
        file: { $blob: sha256(table) },
        facts: { recordCount: 2, columns: ['a', 'b'] },
      });
      expect((await server.call('GET', `/v1/blobs/${sha256(table)}`)).text).toBe(table);
      expect(failed.map(({ error }) => error)).toMatchObject([
        { step: 'read', code: 'extract.encrypted', message: 'the PDF needs a password', attempts: 1 },
        { step: 'get', code: 'archive', message: expect.stringContaining('is encrypted'), attempts: 1 },
        { step: 'get', message: expect.stringContaining('certificate') },
      ]);
      expect(stranger.calls).toEqual([]);
    });
  },
);

test("a definition from the API can lower the limits on files, and only the operator's can raise them", async () => {
  const stepOf = (kind, settings) => ({
    steps: [{ id: 'a', [kind]: { [kind === 'fetch' ? 'url' : 'file']: '${doc.it}', ...settings } }],
  });
  const server = await startServer(
    { 'own/large.yaml': stepOf('extract', { maxMemory: '8GB' }) },
    { flags: ['--pipelines', 'own'] },
  );
  await server.ok('GET', '/v1/pipelines/large');
  for (const [kind, key, most, more] of [
    ['fetch', 'maxSize', '10GB', '11GB'],
    ['fetch', 'maxUnpackedSize', '256MB', '257MB'],
    ['inspect', 'maxUnpackedSize', '256MB', '257MB'],
    ['extract', 'maxSize', '200MB', '201MB'],
    ['extract', 'maxMemory', '1GB', '2GB'],
  ]) {
    await server.register('p', stepOf(kind, { [key]: most }));
    const { status, body } = await server.call('PUT', '/v1/pipelines/p', stepOf(kind, { [key]: more }));
    expect([status, body.detail], `${kind} ${key}`).toEqual([400, expect.stringContaining('cannot raise this limit')]);
  }
});
