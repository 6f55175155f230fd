import type { Outcome } from '../../services/service.js';

/** The part of a file that is here already. */
export interface Resume {
  offset: number;
  validator: string;
  /** Of the whole file, if that was announced. */
  size: number | undefined;
}

export interface Opened {
  /** Where in the file `body` begins: at the offset that was asked for if the file is unchanged, else at 0. */
  start: number;
  /** Of the whole file. */
  size: number | undefined;
  /** Changes whenever the file does. Without one, a download cannot be resumed. */
  validator: string | undefined;
  /** With its parameters. */
  mediaType: string | undefined;
  name: string | undefined;
  body: AsyncIterable<Uint8Array>;
}

/** Where a file comes from. The signal ends the opening, or else the body. */
export type Source = (resume: Resume | undefined, signal: AbortSignal) => Promise<Opened | Outcome>;

/** The file's size, if a `Content-Range` header covers all that is missing of it. */
export function sizeOfRest(contentRange: string | undefined, resume: Resume | undefined): number | undefined {
  const [, first, last, size] = (/^bytes (\d+)-(\d+)\/(\d+)$/i.exec(contentRange ?? '') ?? []).map(Number);
  return first === (resume?.offset ?? 0) && last === Number(size) - 1 && size === (resume?.size ?? size)
    ? size
    : undefined;
}

export function lastSegment(path: string): string | undefined {
  return path.split('/').at(-1) || undefined;
}
