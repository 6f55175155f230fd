/** A service's or a document's text must not be able to move the cursor or forge a line. */
export function printable(text: string, lengthMax = 1000): string {
  const line = text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu, ' ').trim();
  return line.length > lengthMax ? `${line.slice(0, lengthMax - 1).toWellFormed()}…` : line;
}

/** By hand, as loading the locale data would be a tenth of the start-up. */
export function formatCount(count: number): string {
  return String(Number(count.toFixed(6))).replace(/^\d+/, (whole) => whole.replace(/\B(?=(?:\d{3})+$)/g, ','));
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}
