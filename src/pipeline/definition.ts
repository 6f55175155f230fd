import type * as z from 'zod';
import type { chunk } from '../steps/chunk/chunk.js';
import type { extract } from '../steps/extract/extract.js';
import type { fetchKind } from '../steps/fetch/fetch.js';
import type { StepFunction } from '../steps/function.js';
import type { http } from '../steps/http/http.js';
import type { inspect } from '../steps/inspect/inspect.js';
import type { common, controls, pipelineSchema } from './schema.js';

// A pipeline as it is written in TypeScript.

// biome-ignore lint/suspicious/noExplicitAny: only the function knows what its documents hold
type Code = string | StepFunction<any>;

type Controls = ReturnType<typeof controls<z.ZodType<unknown[], StepDefinition[]>>>;
type WrittenControls = { [Kind in keyof Controls]?: z.input<Controls[Kind]> };

/** The common keys, and one key that names the step's kind. */
export interface StepDefinition extends z.input<z.ZodObject<typeof common>>, WrittenControls {
  http?: z.input<typeof http.schema>;
  chunk?: z.input<typeof chunk.schema>;
  fetch?: z.input<typeof fetchKind.schema>;
  inspect?: z.input<typeof inspect.schema>;
  extract?: z.input<typeof extract.schema>;
  script?: string;
  function?: Code | { use: Code; input?: unknown; service?: string };
  [customKind: string]: unknown;
}

export type PipelineDefinition = Omit<z.input<ReturnType<typeof pipelineSchema>>, 'steps' | 'onFailure'> & {
  steps: StepDefinition[];
  onFailure?: StepDefinition[];
};
