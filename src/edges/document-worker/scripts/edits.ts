import * as z from 'zod';
import type { Edit } from '../model/state.js';

// A script can tamper with the model beside it, so what comes out of the sandbox is checked like any other input.

const text = z.string().optional();
const node = z.int().min(0);
const field = z.string();

const edit: z.ZodType<Edit> = z.discriminatedUnion('op', [
  z.object({ op: z.enum(['reference', 'addChild']), node, value: text }),
  z.object({
    ...{ op: z.literal('addValue'), node, field },
    value: z.object({ data: z.string(), encoding: z.enum(['base64', 'storage_ref']).optional() }),
  }),
  z.object({ op: z.enum(['clearField', 'resetField']), node, field }),
  z.object({
    ...{ op: z.literal('addFailure'), node },
    value: z.object({ failureId: text, failureMessage: text, failureStack: text }),
  }),
  z.object({ op: z.enum(['clearFailures', 'resetFailures', 'resetFields', 'delete', 'reset']), node }),
  z.object({ op: z.literal('customData'), key: z.string(), value: text }),
  z.object({ op: z.literal('queue'), key: z.enum(['success', 'failure']), value: z.string().nullish() }),
  z.object({ op: z.literal('addScript'), index: node }),
  z.object({
    ...{ op: z.literal('script'), index: node, installed: z.boolean() },
    value: z.object({
      name: text,
      script: text,
      storageRef: text,
      url: text,
      engine: z.literal('GRAAL_JS').optional(),
    }),
  }),
]);

export const editsSchema = z.array(edit);

export const endSchema = z.object({
  edits: editsSchema,
  error: z.object({ name: z.string(), message: z.string(), stack: z.string() }).optional(),
});
