import * as z from 'zod';
import { compileScript, type Script } from '../expression/script.js';
import { TemplateError } from '../expression/template.js';
import { defineStep } from './kind.js';

const timeoutDefaultMs = 10_000;

export const script = defineStep({
  name: 'script',
  schema: z.string().describe('The body of a JavaScript function, run in the sandbox'),
  build(body, context) {
    let compiled: Script | undefined;
    try {
      compiled = compileScript(body, context.id);
      context.checkReads(compiled.reads, []);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      context.mistake([], error.message);
    }
    const { scriptMemoryBytes: memoryBytes, documentBytes } = context.limits;
    const timeMs = context.timeoutMs ?? timeoutDefaultMs;
    return {
      // The sandbox's clock starts with the script, not while it waits for a thread.
      timesItself: true,
      prepare: () => undefined,
      async send(_request, { scope, signal }) {
        return { type: 'output', result: await compiled?.run(scope, { timeMs, memoryBytes, documentBytes, signal }) };
      },
    };
  },
});
