import { Fault } from './fault.js';

const mebibyte = 1024 * 1024;

/** What one document may cost. The pipeline file's `limits` overrides these. */
export interface Limits {
  documentBytes: number;
  replyBytes: number;
  expressionMs: number;
  expressionMemoryBytes: number;
  scriptMemoryBytes: number;
}

export const defaultLimits: Readonly<Limits> = {
  documentBytes: 64 * mebibyte,
  replyBytes: 64 * mebibyte,
  expressionMs: 1000,
  expressionMemoryBytes: 256 * mebibyte,
  scriptMemoryBytes: 256 * mebibyte,
};

/** Fixed, because printing and copying values recurse. */
export const nestingMax = 500;

export function formatBytes(bytes: number): string {
  if (bytes >= 1024 * mebibyte) return `${Number((bytes / 1024 / mebibyte).toFixed(2))} GB`;
  if (bytes >= mebibyte) return `${Number((bytes / mebibyte).toFixed(1))} MB`;
  return bytes >= 1024 ? `${Number((bytes / 1024).toFixed(1))} KB` : `${bytes} bytes`;
}

export function tooDeep(): Fault {
  return new Fault('limit.nesting', `the value is past the nesting limit of ${nestingMax} levels`);
}

export function tooLarge(what: 'document' | 'reply', bytesMax: number): Fault {
  const message = `the ${what} is past the ${what} size limit of ${formatBytes(bytesMax)} (limits.${what}Size)`;
  return new Fault(`limit.${what}Size`, message);
}

/** What any file may unpack to by default, however small it is. */
export const unpackedBytesFloor = 256 * 1024 * 1024;
