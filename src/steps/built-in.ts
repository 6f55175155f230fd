import { amqp, kafka } from './broker/kinds.js';
import { catalog } from './catalog.js';
import { chunk } from './chunk/chunk.js';
import { extract } from './extract/extract.js';
import { fetchKind } from './fetch/fetch.js';
import { functionKind } from './function.js';
import { http } from './http/http.js';
import { inspect } from './inspect/inspect.js';
import type { StepKind } from './kind.js';
import { script } from './script.js';
import { worker } from './worker.js';

export const builtInKinds: readonly StepKind[] = [
  http,
  worker,
  kafka,
  amqp,
  script,
  functionKind,
  chunk,
  fetchKind,
  inspect,
  extract,
  catalog,
];
