const gapMsMin = 4;
const gapMsMax = 2000;

/** The time between calls, for a service that refuses even one at a time: it counts calls per second. */
export class Spacing {
  gapMs = 0;
  /** Answers since the last refusal. */
  #streak = 0;

  widen(): void {
    // Refusals with no answer between them are an outage or bad documents.
    if (this.gapMs > 0 && this.#streak === 0) return;
    this.gapMs = Math.min(gapMsMax, Math.max(gapMsMin, this.gapMs * (this.#streak === 1 ? 2 : 1.25)));
    this.#streak = 0;
  }

  /** Slowly at first and then ever faster, so that a gap which is no longer needed is soon gone. */
  narrow(): void {
    if (this.gapMs === 0) return;
    this.gapMs *= Math.max(0.5, 1 - 0.004 * ++this.#streak);
    if (this.gapMs < 1) this.clear();
  }

  clear(): void {
    this.gapMs = this.#streak = 0;
  }
}
