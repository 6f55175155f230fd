import type { Sink } from './sink.js';

const bufferedLengthMax = 256 * 1024;

/** Gathers text into large writes and keeps them in order. After one fails, nothing more is written. */
export class BufferedSink {
  private text = '';
  private written: Promise<void> = Promise.resolve();

  constructor(private readonly sink: Sink) {}

  /** Returns false when it is time to flush. */
  add(text: string): boolean {
    this.text += text;
    return this.text.length < bufferedLengthMax;
  }

  flush(): Promise<void> {
    if (this.text === '') return this.written;
    const bytes = Buffer.from(this.text);
    this.text = '';
    this.written = this.written.then(() => this.sink.write(bytes));
    return this.written;
  }

  async finish(): Promise<void> {
    await this.flush();
    await this.sink.finish();
  }

  discard(): Promise<void> {
    this.text = '';
    return this.sink.discard();
  }
}
