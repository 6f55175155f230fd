import { InputError } from '../formats/read.js';
import { OutputError } from '../formats/write.js';
import { messageOf } from '../value/fault.js';
import type { Interruption } from './options.js';

export const bySignal: Interruption = { kind: 'signal', message: 'interrupted' };

/** The errors that end a run cleanly. Any other is a bug, or the caller's own, and is thrown on. */
export function interruptionOf(error: unknown, data: string): Interruption | undefined {
  const { code = '', name } = Object(error) as NodeJS.ErrnoException;
  if (name === 'AbortError') return bySignal;
  if (error instanceof InputError) return { kind: 'input', message: error.message };
  if (error instanceof OutputError)
    return { kind: /^(?:ENOSPC|EDQUOT|EFBIG)$/.test(code) ? 'disk' : 'output', message: error.message };
  if (/^(?:SQLITE_FULL|ENOSPC|EDQUOT|EFBIG)$/.test(code))
    return { kind: 'disk', message: `the disk that holds ${data} is full` };
  if (!/^SQLITE_IOERR/.test(code)) return undefined;
  return { kind: 'disk', message: `cannot write to ${data} (${messageOf(error)}); the disk may be full` };
}
