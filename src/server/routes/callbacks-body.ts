import type { FastifyRequest } from 'fastify';
import type { WireReply } from '../../http/exchange.js';
import { readValue, storeBinary, unpack } from '../../http/replies.js';
import { Secrets } from '../../http/secrets.js';
import type { Awaited } from '../../hub/callbacks.js';
import { Problem } from '../../hub/problem.js';
import { getMember, type Json, type JsonObject, putMember } from '../../value/json.js';
import { readBytes } from '../body.js';

/** A callback's body as a value: JSON, text, a form's fields or a blob. The callback's own token is taken out. */
export async function readCallback(
  request: FastifyRequest,
  { version, signature }: Awaited,
  secrets: Secrets,
  bytesMax: number,
): Promise<Json> {
  const headers = { ...request.headers } as WireReply['headers'];
  const message = { status: 200, headers, body: await readBytes(request, bytesMax) };
  if (headers['content-encoding']) message.body = await unpack(message, bytesMax);
  const store = (part: WireReply) => {
    if (secrets.isIn(part.body, () => false)) {
      throw new Problem(400, 'secret', 'the binary body holds one of the credentials, so it cannot be stored');
    }
    return storeBinary(part, version.blobs);
  };
  const type = headers['content-type'] ?? '';
  let value: Json | undefined;
  if (!/^(?:application\/x-www-form-urlencoded|multipart\/form-data)/i.test(type))
    value = readValue(message, undefined);
  // `curl -d` calls everything a form.
  else if (/^\s*(?:[{[]|$)/.test(message.body.toString('latin1', 0, 64)))
    value = message.body.length === 0 ? null : readValue(message, 'json');
  else value = await readForm(message.body, type, store);
  if (value === undefined) return store(message);
  const own = new Secrets();
  own.add(signature);
  return own.scrubReply(value, () => false);
}

async function readForm(body: Buffer, type: string, store: (part: WireReply) => Promise<Json>): Promise<JsonObject> {
  const form = await new Response(body as Uint8Array<ArrayBuffer>, { headers: { 'content-type': type } })
    .formData()
    .catch(() => {
      throw new Problem(400, 'request', 'the body is not a valid form');
    });
  const fields: JsonObject = {};
  for (const [name, part] of form) {
    let value: Json;
    if (typeof part === 'string') value = part;
    else {
      const disposition = `filename*=utf-8''${encodeURIComponent(part.name)}`;
      const headers = { 'content-type': part.type, 'content-disposition': disposition };
      value = await store({ status: 200, headers, body: Buffer.from(await part.arrayBuffer()) });
    }
    const earlier = getMember(fields, name);
    if (Array.isArray(earlier)) earlier.push(value);
    else putMember(fields, name, earlier === undefined ? value : [earlier, value]);
  }
  return fields;
}
