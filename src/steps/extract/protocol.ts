export type Kind = 'pdf' | 'docx' | 'html' | 'text';

/** What a reader process is asked. */
export interface Order {
  kind: Kind;
  bytes: Uint8Array;
  encoding: string | undefined;
  lenient: boolean;
  allowEmpty: boolean;
  charactersMax: number;
  memoryBytes: number;
}

export type Reading = { pages: string[] } | { code: string; message: string };

/** `rss`: the memory that the process holds afterwards. */
export type Answer = Reading & { rss: number };
