import { isObject, type Json, type JsonObject, putMember } from '../value/json.js';

export const mask = '[secret]';
/** Shorter values cannot be told from ordinary text. Good replies are data, so the bar is higher for them. */
const lengthMin = { message: 4, reply: 8, unwordlyInReply: 6, possibleInReply: 16 };

/** Whether a header, query parameter or environment variable of this name holds a credential. */
export function isCredentialName(name: string): boolean {
  // AUTH_URL says where to go, and replies rightly link to it.
  if (/[-_](?:ur[li]|host|endpoint)$/i.test(name)) return false;
  return /auth(?!or(?:$|[^i]))|cookie|secret|passw|passphrase|token(?!s|izer)|credential|signature|session|bearer|jwt|key$|(?:^|[-_])(?:key|sig|pat|pwd|pass)(?:$|[-_])/i.test(
    name,
  );
}

/** The secrets that calls carry. Services echo them in replies and errors, so they are taken out of both. */
export class Secrets {
  readonly #known = new Set<string>();
  #inMessages: string[] = [];
  #inReplies: string[] = [];

  add(secret: string): void {
    // Letters mixed with digits are no word.
    this.#add(secret, /\d/.test(secret) && /[a-z]/i.test(secret) ? lengthMin.unwordlyInReply : lengthMin.reply);
  }

  /** A value from the environment that nothing marks as a credential, and that may as well be a language or a date. */
  addPossible(value: string): void {
    this.#add(value, lengthMin.possibleInReply);
  }

  adopt(other: Secrets): void {
    for (const key of other.#known) this.#add(key.slice(key.indexOf(' ') + 1), Number.parseInt(key, 10));
  }

  /** For messages and rejected replies. */
  scrub(text: string): string {
    return replaceAll(text, this.#inMessages);
  }

  /** @param isOwn Whether the document itself holds a text, which then is no leak, and must come back unchanged. */
  scrubReply(reply: Json, isOwn: (text: string) => boolean): Json {
    if (this.#inReplies.length === 0) return reply;
    const scrub = (text: string) => {
      const found = this.#inReplies.filter((form) => text.includes(form) && !isOwn(form));
      return replaceAll(text, found);
    };
    const visit = (value: Json): Json => {
      if (typeof value === 'string') return scrub(value);
      if (Array.isArray(value)) return value.map(visit);
      if (!isObject(value)) return value;
      const copy: JsonObject = {};
      for (const key in value) putMember(copy, scrub(key), visit(value[key] as Json));
      return copy;
    };
    return visit(reply);
  }

  /** Bytes cannot be mended, so a reply that holds a secret is not kept at all. */
  isIn(bytes: Buffer, isOwn: (text: string) => boolean): boolean {
    return this.#inReplies.some((form) => bytes.includes(form) && !isOwn(form));
  }

  #add(secret: string, replyLengthMin: number): void {
    const key = `${replyLengthMin} ${secret}`;
    if (secret.length < lengthMin.message || this.#known.has(key)) return;
    this.#known.add(key);
    const escaped = JSON.stringify(secret).slice(1, -1);
    const encoded = encodeURIComponent(secret.toWellFormed());
    const forms = [secret, escaped, escaped.replaceAll('/', '\\/'), encoded, encoded.replaceAll('%20', '+')];
    // Longest first, so that no secret is left in part because a shorter one lay inside it.
    const merged = (list: string[]) =>
      [...new Set([...list, ...forms])].sort((first, second) => second.length - first.length);
    this.#inMessages = merged(this.#inMessages);
    if (secret.length >= replyLengthMin) this.#inReplies = merged(this.#inReplies);
    const credential = /^(?:Bearer|Basic|Token) +(\S+)$/i.exec(secret)?.[1];
    if (credential) this.#add(credential, replyLengthMin);
  }
}

function replaceAll(text: string, forms: string[]): string {
  let scrubbed = text;
  for (const form of forms) scrubbed = scrubbed.replaceAll(form, mask);
  return scrubbed;
}
