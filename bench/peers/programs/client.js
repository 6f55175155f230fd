import { Pool } from 'undici';
import { annotationOf } from '../../workload/replies.js';

const headers = { 'content-type': 'application/json' };

// The stub answers at once, so further connections would only cost the client CPU time.
const stubConnections = 64;

export const stubClient = (origin) => jsonClient(origin, stubConnections);

/** The stub's client or, to measure a queue alone, a function that gives the same replies without a call. */
export function annotator({ stubUrl, callsNothing }) {
  return callsNothing ? async (path, { text }) => annotationOf(path.slice(1), text) : stubClient(stubUrl);
}

/** Returns `post(path, value)` over undici's fastest interface: `dispatch` with a plain handler. */
export function jsonClient(origin, connections) {
  const pool = new Pool(origin, { connections });
  return (path, value) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let status;
      pool.dispatch(
        { method: 'POST', path, headers, body: JSON.stringify(value) },
        {
          onConnect() {},
          onHeaders(statusCode) {
            status = statusCode;
            return true;
          },
          onData(chunk) {
            chunks.push(chunk);
            return true;
          },
          onComplete() {
            const body = Buffer.concat(chunks).toString();
            if (status === 200) resolve(JSON.parse(body));
            else reject(new Error(`${path} answered ${status}: ${body}`));
          },
          onError: reject,
        },
      );
    });
}
