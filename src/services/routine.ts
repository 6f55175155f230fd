/** Work that is done again and again, and never twice at once. */
export class Routine {
  #timer: NodeJS.Timeout | undefined;
  #last: Promise<void> = Promise.resolve();
  /** A run that has not begun, which whoever asks now can share. */
  #next: Promise<void> | undefined;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Resolves after a run that began no earlier than now. */
  run(): Promise<void> {
    if (this.#next) return this.#next;
    const next = this.#last.then(() => {
      this.#next = undefined;
      return this.work();
    });
    this.#next = next;
    this.#last = next.catch(this.onError);
    return next;
  }

  /** Runs now, and then at intervals. */
  every(ms: number): void {
    this.#timer = setInterval(() => void this.run(), ms);
    void this.run();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#last;
  }
}
