import timers from 'undici/lib/util/timers.js';
import { expect, test, vi } from 'vitest';
// The bundle has its own copy of undici, whose timers cannot be watched.
import { loadPipeline, run } from '../../src/index.js';
import { startStub } from '../support/stub.js';
import { confProject, service } from './conf.js';

test('an upload may take 100 s to connect, and another request to the same service 10 s', async () => {
  const stub = await startStub(() => 'true');
  const uploadFile = { name: 'f', mime: 'text/plain', filePath: import.meta.filename };
  const modules = {
    rest_plain: service(stub, { requestTimeoutSeconds: 0 }),
    rest_upload: service(stub, { requestTimeoutSeconds: 0, method: 'POST', uploadFile }),
  };
  const project = confProject(modules);
  const armed = vi.spyOn(timers, 'setFastTimeout');
  const pipeline = await loadPipeline(project.path('pipeline.conf'));
  expect(await run(pipeline, { input: project.path('in.txt'), data: project.path('data') })).toMatchObject({
    completed: 1,
  });
  expect(armed.mock.calls.map(([, ms]) => ms).filter((ms) => ms >= 10_000)).toEqual([10_000, 100_000]);
});
