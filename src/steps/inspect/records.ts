import { readable } from '../../formats/input/record.js';
import { type InputFormat, type ReadOptions, splitRecords } from '../../formats/read.js';
import type { JsonObject } from '../../value/json.js';
import type { InspectSettings } from './inspect.js';

const sampleDefault = 5;
const sampleBytesMax = 1024 * 1024;
/** JSON records may use their data as keys. */
const keysMax = 1000;

/** Reads every record, as `run` would. Throws an InputError where the next record's start is in doubt. */
export async function summarise(
  bytes: AsyncIterable<Buffer>,
  format: InputFormat,
  settings: InspectSettings,
  documentBytes: number,
): Promise<JsonObject> {
  const { delimiter, headerLine, encoding, sample: sampleMax = sampleDefault } = settings;
  let header: string[] | undefined;
  const options: ReadOptions = {
    ...{ documentBytes, format, delimiter, headerLine, encoding },
    anyHeader: true,
    onColumns(names) {
      header = names;
    },
  };
  const keys = new Set<string>();
  const sample: JsonObject[] = [];
  let [recordCount, invalidCount, sampleBytes] = [0, 0, 0];
  for await (const records of splitRecords(bytes, 'the file', options)) {
    for (const record of records) {
      recordCount++;
      const document = readable(record);
      if (!document) {
        invalidCount++;
        continue;
      }
      if (!header) for (const key in document) if (keys.size < keysMax) keys.add(key);
      if (sample.length === sampleMax || sampleBytes + record.bytes > sampleBytesMax) continue;
      sample.push(document);
      sampleBytes += record.bytes;
    }
  }
  return { recordCount, invalidCount, columns: header ?? [...keys], sample };
}
