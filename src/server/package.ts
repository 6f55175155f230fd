import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const fromHere = createRequire(import.meta.url);

export const packageVersion = (): string => fromHere('millrace/package.json').version;

export const packageFolder = (): string => dirname(fromHere.resolve('millrace/package.json'));
