import * as z from 'zod';
import { kafkaSettings } from '../../../brokers/kafka/settings.js';
import type { Outcome } from '../../../services/service.js';
import { Fault, messageOf } from '../../../value/fault.js';
import type { Json, JsonObject } from '../../../value/json.js';
import { stringify, toText } from '../../../value/stringify.js';
import { fields, payload } from '../definition/model.js';
import { read } from '../definition/validate.js';
import type { Destinations } from './destinations.js';

const requestSchema = fields({
  bootStrapServers: z
    .string()
    .transform((list) => list.split(',').map((each) => each.trim()))
    .pipe(kafkaSettings.shape.brokers),
  topic: z.string().regex(/^[\w.-]{1,249}$/, "must be a topic's name"),
  value: z.custom<Json>((value) => value !== undefined, 'is required'),
  key: z.custom<Json>().optional(),
  keySerializer: z.string().default(''),
  headers: payload.default({}),
});

/** Throws a Fault or Invalid for any failure. @param written The request as a trusted definition has it. */
export async function publish(destinations: Destinations, input: JsonObject, written: JsonObject): Promise<Outcome> {
  const { bootStrapServers, topic, value, key, keySerializer, headers } = read(requestSchema, input);
  const message = {
    topic,
    key: key === undefined ? undefined : keyOf(toText(key), keySerializer),
    value: stringify(value),
    headers: Object.fromEntries(Object.entries(headers).map(([name, each]) => [name, toText(each)])),
  };
  try {
    const producer = await destinations.producer(bootStrapServers, input.bootStrapServers === written.bootStrapServers);
    await producer.publish(message);
  } catch (error) {
    throw new Fault('kafka', messageOf(error));
  }
  return { type: 'output', result: {} };
}

function keyOf(text: string, serializer: string): Buffer | string {
  const bits = serializer.endsWith('.IntegerSerializer') ? 32 : serializer.endsWith('.LongSerializer') ? 64 : undefined;
  if (!bits) return text;
  if (!/^-?\d{1,19}$/.test(text) || BigInt.asIntN(bits, BigInt(text)) !== BigInt(text))
    throw new Fault('kafka', `the key is not a whole number of ${bits} bits`);
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(text));
  return bytes.subarray(8 - bits / 8);
}
