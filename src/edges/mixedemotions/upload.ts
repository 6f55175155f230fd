import { accessSync, constants, createReadStream, existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Call } from '../../engine/action.js';
import { contains } from '../../steps/fetch/local.js';
import { type Body, multipartBody } from '../../steps/http/body.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import type { RequestSettings } from './service-settings.js';
import { compileText } from './template.js';

/** The local file stands in the body as a blob whose key is its path. */
export function compileUpload(settings: NonNullable<RequestSettings['upload']>): (record: JsonObject) => Body {
  const name = compileText(settings.name, 'uploadFile.name');
  const mime = compileText(settings.mime, 'uploadFile.mime');
  const filePath = compileText(settings.filePath, 'uploadFile.filePath');
  return (record) => {
    const path = resolve(filePath(record));
    if (settings.folders) confine(path, settings.folders);
    const { size, mtimeMs, ctimeMs } = inspect(path);
    // The times are part of the request's identity, so a changed file is sent again.
    const content = { $blob: path, size, mtimeMs, ctimeMs };
    return multipartBody({ [name(record)]: { content, filename: basename(path), type: mime(record) } });
  };
}

/** The same call, reading blobs from local files. */
export function withLocalFiles(call: Call): Call {
  const { key, address, handle, note, scope, signal } = call;
  return {
    ...{ key, address, handle, note, scope, signal },
    onAbort: (listener) => call.onAbort(listener),
    heartbeat: (progress) => call.heartbeat(progress),
    blobs: {
      scratch: call.blobs.scratch,
      put: (bytes) => call.blobs.put(bytes),
      putFile: (path, key) => call.blobs.putFile(path, key),
      open: async (path) => ({
        size: inspect(path).size,
        async *read() {
          for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) {
            // The timeout is for the reply, however long the file takes to send.
            call.heartbeat();
            yield chunk;
          }
        },
      }),
    },
  };
}

function confine(path: string, folders: readonly string[]): void {
  const real = (place: string) => (existsSync(place) ? realpathSync.native(place) : place);
  // First as it is written, so that the answer does not tell what exists elsewhere.
  if (!folders.some((folder) => contains(folder, path))) {
    const entry = pathToFileURL(dirname(path)).href;
    throw new Fault('address', `uploadFile.filePath names a local file; to allow it, list ${entry} in fetch.allow`);
  }
  inspect(path);
  if (!folders.some((folder) => contains(real(folder), real(path))))
    throw new Fault('address', 'uploadFile.filePath names a link that leads out of the allowed folders');
}

function inspect(path: string) {
  let reason = 'is not a file';
  try {
    accessSync(path, constants.R_OK);
    const found = statSync(path);
    if (found.isFile()) return found;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    reason = code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`;
  }
  throw new Fault('upload', `uploadFile.filePath: ${path} ${reason}`);
}
