import { edgeKinds } from '../edges/load.js';
import { jsonSchemaOf } from '../pipeline/json-schema.js';
import { loadKinds } from '../pipeline/load.js';
import { builtInKinds } from '../steps/built-in.js';

export async function schemaCommand(file: string | undefined): Promise<void> {
  const kinds = file === undefined ? builtInKinds : await loadKinds(file);
  process.stdout.write(jsonSchemaOf([...kinds, ...edgeKinds()]));
}
