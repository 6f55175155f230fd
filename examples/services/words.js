export function wordsOf(text) {
  return text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** From `{name: 'some words'}`, the name whose words occur most often in a text, if any occur. */
export function bestMatch(text, vocabularies) {
  const words = wordsOf(text);
  const [best] = Object.entries(vocabularies)
    .map(([name, vocabulary]) => ({ name, hits: words.filter((word) => wordsOf(vocabulary).includes(word)) }))
    .sort((first, second) => second.hits.length - first.hits.length);
  return best.hits.length > 0 ? best : undefined;
}
