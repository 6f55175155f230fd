/** The first sentence of a text, as its title. */
export function title({ text }) {
  const [first] = new Intl.Segmenter('en', { granularity: 'sentence' }).segment(text);
  if (!first) throw Object.assign(new Error('the text is empty'), { retry: false });
  return first.segment.trim();
}
