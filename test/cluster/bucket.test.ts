import { expect, test } from 'vitest';
import { createBucket, credentials } from '../support/bucket.js';
import { startServer } from '../support/serve.js';
import { describeWith } from '../support/servers.js';

describeWith('s3', "the config's bucket", (endpoint) => {
  test('serves run and clean as it does the server', async () => {
    const bucket = await createBucket(endpoint);
    const objects = async () =>
      (await (await fetch(`${endpoint}/${bucket}?list-type=2`)).text()).match(/<Key>[^<]*[\da-f]{64}</g) ?? [];
    const server = await startServer({
      'millrace.yaml': { blobs: { url: `s3://${bucket}`, endpoint, ...credentials } },
      'pipeline.yaml': { steps: [{ id: 'a', set: 1, into: 'a' }] },
      'note.bin': 'from a run',
    });
    const { project } = server;
    const file = await server.ok('POST', '/v1/blobs', 'from the server');
    await server.stop();
    project.write('docs.jsonl', [{ file }]);
    expect(await project.run()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('lacks') });
    expect(project.text(`out.jsonl.blobs/${file.$blob}`)).toBe('from the server');

    const apart = ['--data', 'apart'];
    const before = (await objects()).length;
    const flags = ['--format', 'file', '-o', 'files.jsonl', ...apart];
    expect((await project.millrace(['run', 'pipeline.yaml', 'note.bin', ...flags])).code).toBe(0);
    expect(await objects()).toHaveLength(before + 1);
    expect((await project.millrace(['clean', ...apart])).code).toBe(0);
    expect(await objects()).toHaveLength(before);
  });
});
