import { ask } from '../../../http/ask.js';
import { basicAuthorization, Endpoint } from '../../../http/endpoint.js';
import type { AddressGuard } from '../../../http/guard.js';
import { Secrets } from '../../../http/secrets.js';
import { plainService } from '../../../services/service.js';
import type { Pins } from '../../../store/pins.js';
import { messageOf } from '../../../value/fault.js';
import { TransientError } from '../worker.js';

export const scriptBytesMax = 4 * 1024 * 1024;
const keptMax = 50;
const fetchMsMax = 30_000;

/** Fetches scripts and keeps them, so that the documents of a run meet the same text. */
export class ScriptUrls {
  readonly #kept = new Map<string, { bytes: Promise<Buffer>; until: number }>();
  readonly #endpoint = new Endpoint(plainService('scripts', keptMax), {
    urls: [],
    declared: false,
    secrets: new Secrets(),
  });

  /**
   * @param trusted URLs that the operator wrote. All others must pass the guard.
   * @param pins Where texts outlast the process.
   */
  constructor(
    private readonly guard: AddressGuard,
    private readonly keepMs: number,
    private readonly trusted: readonly string[] = [],
    private readonly pins?: Pins,
  ) {}

  read(url: string): Promise<Buffer> {
    let kept = this.#kept.get(url);
    this.#kept.delete(url);
    if (!kept || kept.until < Date.now()) {
      kept = { bytes: this.#pinned(url), until: Date.now() + this.keepMs };
      kept.bytes.catch(() => this.#kept.delete(url));
    }
    if (this.#kept.size === keptMax) this.#kept.delete(this.#kept.keys().next().value as string);
    this.#kept.set(url, kept);
    return kept.bytes;
  }

  async #pinned(url: string): Promise<Buffer> {
    const { pins } = this;
    if (!pins) return this.#fetch(url);
    // What one step was trusted to fetch must not reach a URL that the guard would refuse.
    const name = `${this.trusted.includes(url) ? 'trusted' : 'guarded'} script ${url}`;
    const unstored = (error: unknown): never => {
      throw new TransientError(`a script cannot be pinned: ${messageOf(error)}`);
    };
    return (await pins.get(name).catch(unstored)) ?? pins.add(name, await this.#fetch(url)).catch(unstored);
  }

  async #fetch(text: string): Promise<Buffer> {
    const url = new URL(text);
    const { origin } = url;
    if (!/^https?:$/.test(url.protocol)) throw new Error("a script's URL must start with http:// or https://");
    const authorization = basicAuthorization(url);
    const signal = AbortSignal.timeout(fetchMsMax);
    const reply = await ask(
      { endpoint: this.#endpoint, bytesMax: scriptBytesMax },
      {
        ...{ origin, method: 'GET', path: url.pathname + url.search, body: undefined },
        headers: authorization ? { authorization } : {},
        guard: this.guard,
        trusted: this.trusted.includes(text) ? origin : undefined,
      },
      undefined,
      { onAbort: (listener) => signal.addEventListener('abort', listener) },
    );
    if ('body' in reply) return reply.body;
    const passing = reply.type === 'trouble' && reply.kind !== 'unauthorized';
    const reason = 'error' in reply ? reply.error.message : reply.type;
    throw new (passing ? TransientError : Error)(`the script at ${origin} cannot be fetched: ${reason}`);
  }
}
