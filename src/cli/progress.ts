import type { Progress } from '../batch/options.js';
import { formatDuration } from '../value/duration.js';
import { formatCount, printable } from './terminal.js';

const rateWindowMs = 20_000;
const firstPlainLineMs = 1000;
const plainLineEveryMsMax = 30_000;

/** On a terminal, lines that are redrawn in place; elsewhere, plain lines that come less and less often. */
export class ProgressDisplay {
  readonly #samples: { at: number; ended: number }[] = [];
  readonly #live: boolean;
  #drawnLines = 0;
  #plainGapMs = firstPlainLineMs;
  #nextPlainAt = performance.now() + firstPlainLineMs;

  /** @param detailed Say all that is waited for, and how each service is doing. */
  constructor(
    private readonly stream: NodeJS.WriteStream,
    private readonly detailed: boolean,
    sharesScreen: boolean,
  ) {
    this.#live = stream.isTTY && process.env.TERM !== 'dumb' && !sharesScreen;
  }

  update(progress: Progress): void {
    const now = performance.now();
    const lines = [this.#headline(progress, now), ...this.#details(progress)];
    if (this.#live) {
      const width = (this.stream.columns || 80) - 1;
      // Wrapping is turned off while drawing, since wide characters can overrun the width.
      this.stream.write(
        `${this.#erasure()}\x1b[?7l${lines.map((line) => `${printable(line, width)}\n`).join('')}\x1b[?7h`,
      );
      this.#drawnLines = lines.length;
    } else if (now >= this.#nextPlainAt) {
      this.#plainGapMs = this.detailed ? firstPlainLineMs : Math.min(plainLineEveryMsMax, this.#plainGapMs * 1.5);
      this.#nextPlainAt = now + this.#plainGapMs;
      this.stream.write(`${lines.map((line) => printable(line)).join('; ')}\n`);
    }
  }

  /** Text that stays, in place of the progress lines. */
  say(text: string): void {
    this.stream.write(`${this.#erasure()}${text && `${text}\n`}`);
  }

  #erasure(): string {
    const lines = this.#drawnLines;
    this.#drawnLines = 0;
    return lines === 0 ? '' : `\r\x1b[${lines}A\x1b[J`;
  }

  #headline({ completed, dropped, failed, earlier, total, totalIsExact }: Progress, now: number): string {
    const ended = completed + dropped + failed;
    const samples = this.#samples;
    samples.push({ at: now, ended: ended - earlier });
    // The window stretches until it holds some progress, so that slow work has a rate too.
    while (
      samples.length > 2 &&
      now - (samples[1]?.at ?? now) > rateWindowMs &&
      ended - earlier - (samples[1]?.ended ?? 0) >= 10
    ) {
      samples.shift();
    }
    if (samples.length > 2 && samples.at(-3)?.ended === ended - earlier) samples.splice(-2, 1);
    const first = samples[0] ?? { at: now, ended: 0 };
    const perSecond = now > first.at ? ((ended - earlier - first.ended) * 1000) / (now - first.at) : 0;
    const parts = [
      `${formatCount(completed + dropped)} of ${totalIsExact ? '' : 'about '}${formatCount(Math.max(total, ended))} done`,
      `${formatCount(failed)} failed`,
      `${formatCount(Number(perSecond.toPrecision(perSecond < 100 ? 2 : 3)))}/s`,
    ];
    if (perSecond > 0 && total > ended)
      parts.push(`${formatDuration(Math.ceil((total - ended) / perSecond) * 1000)} left`);
    return parts.join(', ');
  }

  #details({ waits, services }: Progress): string[] {
    const lines = waits
      .slice(0, this.detailed ? 20 : 3)
      .map(({ step, reason, count }) => `${formatCount(count)}${step ? ` at ${step}` : ''} waiting for ${reason}`);
    if (!this.detailed) return lines;
    return [...lines, ...services.map(({ name, inFlight, limit }) => `${name}: ${inFlight} in flight, limit ${limit}`)];
  }
}
