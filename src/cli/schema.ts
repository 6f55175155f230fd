import { jsonSchemaOf } from '../pipeline/json-schema.js';
import { loadKinds } from '../pipeline/load.js';
import { builtInKinds } from '../steps/built-in.js';

export async function schemaCommand(file: string | undefined): Promise<void> {
  process.stdout.write(jsonSchemaOf(file === undefined ? builtInKinds : await loadKinds(file)));
}
