import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { definePipeline } from '../../src/pipeline/define.js';
import { template } from '../../src/steps/fields.js';

/** Compiles with the step kind `probe`, whose calls go to whatever `line.send` is at the time. */
export async function compile({ pipeline, called = {} }) {
  const line = {};
  const probe = {
    name: 'probe',
    schema: z.object({ asks: template, polled: z.boolean().optional() }),
    build({ asks, polled }, context) {
      const compiled = context.template(asks, ['asks']);
      const batched = asks === '${batch}';
      return {
        polls: polled,
        prepare: (scope) => ({ step: context.id, asks: compiled.evaluate(scope), polled, batched }),
        identify: (request) => JSON.stringify(request),
        send: (request, call) => line.send(request, call),
      };
    },
  };
  const folder = mkdtempSync(join(tmpdir(), 'millrace-simulation-'));
  try {
    for (const name in called) writeFileSync(join(folder, `${name}.json`), JSON.stringify(called[name]));
    const { plan } = await definePipeline(pipeline, { kinds: [probe], folder });
    return { plan, line };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
