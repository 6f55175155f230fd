import * as z from 'zod';
import type { StepKind } from '../steps/kind.js';
import { pipelineSchema } from './schema.js';

/** The text of a JSON Schema for pipeline files, in the draft that editors know best. */
export function jsonSchemaOf(kinds: readonly StepKind[]): string {
  const schema = z.toJSONSchema(pipelineSchema(kinds), {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // A pattern loses its flags here, and would refuse what is right.
      delete jsonSchema.pattern;
      // A function cannot be written in a file, and as "anything" it would let every mistake through.
      if (zodSchema._zod.def.type === 'custom') jsonSchema.not = {};
    },
  });
  return `${JSON.stringify({ title: 'Millrace pipeline', ...schema }, null, 2)}\n`;
}
