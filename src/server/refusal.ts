import type { FastifyReply } from 'fastify';
import type { Log } from '../hub/log.js';
import { Problem } from '../hub/problem.js';
import { DefinitionError } from '../pipeline/mistakes.js';
import { isStoreTrouble } from '../store/store-error.js';
import { Fault, messageOf } from '../value/fault.js';

function asProblem(error: unknown, log: Log): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Fault)
    return new Problem(/^limit\..*Size$/.test(error.code) ? 413 : 400, error.code, error.message);
  if (error instanceof DefinitionError)
    return new Problem(400, 'definition', error.message, { mistakes: error.mistakes });
  const { statusCode = 500 } = Object(error) as { statusCode?: number };
  if (statusCode < 500) return new Problem(statusCode, 'request', messageOf(error));
  log.error({ err: error }, 'a request failed');
  if (isStoreTrouble(error))
    return new Problem(503, 'unavailable', 'the store cannot be written; its disk may be full');
  return new Problem(500, 'internal', "something went wrong; see the server's log");
}

/**
 * Any error as a refusal. One that is no caller's doing is logged, and its text is not shown.
 * It sets the headers that say what to do next, and leaves the body to the route's protocol.
 */
export function refusalFor(error: unknown, reply: FastifyReply, log: Log): Problem {
  const problem = asProblem(error, log);
  if (problem.status === 429 || problem.status === 503) reply.header('retry-after', '1');
  if (problem.status === 401) reply.header('www-authenticate', 'Bearer');
  return problem;
}
