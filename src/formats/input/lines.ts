import { carriageReturn, isWhitespace, lineFeed, type Span, SpanBuilder, type Splitter } from './splitter.js';

/** One span for each line that is not blank. */
export class LineSplitter implements Splitter {
  line = 1;
  private readonly builder: SpanBuilder;

  constructor(
    bytesMax: number,
    private readonly onSpan: (span: Span) => void,
    private readonly newline = lineFeed,
  ) {
    // The carriage return of a CRLF is gathered with the line but does not count towards its size.
    this.builder = new SpanBuilder(bytesMax + 1);
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(this.newline); end !== -1; end = chunk.indexOf(this.newline, start)) {
      this.emit(this.builder.finish(this.line++, chunk.subarray(start, end)));
      start = end + 1;
    }
    this.builder.add(chunk.subarray(start));
  }

  end(): void {
    this.emit(this.builder.finish(this.line));
  }

  private emit(span: Span): void {
    const { content } = span;
    if (span.bytes === content.length) {
      if (isBlank(content)) return;
      if (content[content.length - 1] === carriageReturn) span.content = content.subarray(0, --span.bytes);
    }
    this.onSpan(span);
  }
}

function isBlank(content: Buffer): boolean {
  for (let at = 0; at < content.length; at++) if (!isWhitespace(content[at] as number)) return false;
  return true;
}
