const straysMin = 3;
/** Answers that must lie between two refusals for the second not to be part of a burst. */
const gapMin = 3;
const shareMax = 0.3;
const creditMax = 8;
/** After this many answers in a row the stray refusals are over. */
const quietAnswers = 200;

/**
 * Tells refusals that come by chance from those of a full service: they go on though the limit has been halved.
 * From then on that share of calls may be refused without lowering the limit, which would else sink to one.
 */
export class StrayRefusals {
  /** Refusals that are let pass for each answer, and how many are saved up. */
  #tolerance = 0;
  #credit = 0;
  #gap = 0;
  /** The limit at the first of the strays, and the counts since. */
  #top = 0;
  #strays = 0;
  #refusals = 0;
  #answers = 0;

  answered(): void {
    this.#answers++;
    if (++this.#gap === quietAnswers) this.#tolerance = this.#credit = this.#strays = 0;
    if (this.#credit < creditMax) this.#credit += this.#tolerance;
  }

  /** @param raised The limit has been raised since the last refusal, which explains this one. */
  refused(limit: number, raised: boolean): 'wall' | 'stray' | 'noWall' {
    const isolated = this.#gap >= gapMin;
    this.#gap = 0;
    if (this.#credit >= 1) {
      this.#credit--;
      return 'stray';
    }
    this.#refusals++;
    if (raised || !isolated) return 'wall';
    if (this.#strays === 0 || limit > this.#top) {
      this.#top = limit;
      this.#strays = this.#refusals = this.#answers = 0;
    }
    if (++this.#strays < straysMin || limit > Math.max(1, this.#top / 2)) return 'wall';
    const share = this.#refusals / this.#answers;
    this.#strays = 0;
    if (share > shareMax) return 'wall';
    this.#tolerance = Math.min(shareMax, 2.5 * share);
    this.#credit = creditMax;
    return 'noWall';
  }
}
