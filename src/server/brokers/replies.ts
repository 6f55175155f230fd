import { type Incoming, jsonOf } from '../../brokers/message.js';
import { headerNames, type ReplyRoute, replyKey } from '../../brokers/protocol.js';
import type { Addressee, Reply } from '../../core/commands/reply.js';
import type { Callbacks } from '../../hub/callbacks.js';
import type { Hub } from '../../hub/hub.js';
import { failureOf, matchable, progressOf } from '../../steps/broker/reply.js';
import { messageOf } from '../../value/fault.js';
import type { Json } from '../../value/json.js';
import { getPath } from '../../value/path.js';
import type { Routed } from './listener.js';

const tokenAtStart = /^[\da-f-]+\.[\da-f]{32}/;

/** Finds the step that a reply is for, by any of the ways in which its channel's steps match. */
export async function routeReply(
  { hub, callbacks, tenant }: { hub: Hub; callbacks: Callbacks; tenant: string },
  routes: Iterable<ReplyRoute>,
  incoming: Incoming,
): Promise<Routed> {
  const outcome = incoming.header(headerNames.outcome);
  const reports = outcome === 'progress' || outcome === 'retry' || outcome === 'fail';
  let body: Json;
  let unreadable: string | undefined;
  try {
    body = jsonOf(incoming);
  } catch (error) {
    body = incoming.value.length > 0 ? incoming.value.toString('utf8', 0, 4096) : null;
    if (!reports) unreadable = messageOf(error);
  }
  const messageTo = (to: Addressee): Reply => {
    if (!reports) return { type: 'reply', to, body };
    if (outcome === 'progress') return { ...progressOf(body), to };
    return { type: 'result', to, verdict: failureOf(body, outcome === 'fail') };
  };

  const keys: string[] = [];
  for (const route of routes) {
    const text = textAt(route, incoming, body);
    if (text === undefined) continue;
    const signed = route.holds === 'token' && callbacks.verify(tokenAtStart.exec(text)?.[0] ?? '');
    if (route.holds === 'key') keys.push(replyKey(route, text));
    else if (signed) {
      const { job, call } = signed;
      return unreadable ? { stray: unreadable, job } : { job, message: messageTo({ call }) };
    }
  }
  if (unreadable) return { stray: unreadable };
  const found = keys.map(async (key) =>
    (await hub.awaiting(tenant, key)).map((job) => ({ job, message: messageTo({ key }) })),
  );
  return { candidates: (await Promise.all(found)).flat() };
}

function textAt({ field, header }: ReplyRoute, incoming: Incoming, body: Json): string | undefined {
  if (field) return matchable(getPath(body, field));
  return header === undefined ? incoming.properties?.correlationId : incoming.header(header);
}
