import { seededRandom } from './random.js';

const corpusLength = 8_000_000;
const vocabularySize = 20_000;
let corpus;

/** Document `id`, the same on every call: a heading that makes it unique, then a stretch of made-up prose. */
export function documentOf(id, textLength = 1000) {
  corpus ??= buildCorpus();
  const heading = `Document ${id}. `;
  const start = Math.floor(seededRandom(id)() * (corpusLength - textLength));
  return { id, text: heading + corpus.slice(start, start + textLength - heading.length) };
}

// Words of uneven frequency, with quotes and line breaks, so that neither compression nor escaping has it too easy.
function buildCorpus() {
  const random = seededRandom(0);
  const below = (limit) => Math.floor(random() * limit);
  const syllable = () => 'bcdfghklmnprstvw'[below(16)] + 'aeiou'[below(5)] + (random() < 0.3 ? 'nrst'[below(4)] : '');
  const vocabulary = Array.from({ length: vocabularySize }, () =>
    Array.from({ length: 1 + below(3) }, syllable).join(''),
  );
  const word = () => vocabulary[Math.floor(vocabularySize ** random()) - 1] + (random() < 0.05 ? ',' : '');

  const sentences = [];
  for (let length = 0; length < corpusLength; length += sentences.at(-1).length) {
    const words = Array.from({ length: 6 + below(18) }, word).join(' ');
    const sentence = `${words[0].toUpperCase()}${words.slice(1).replace(/,$/, '')}.`;
    sentences.push((random() < 0.1 ? `"${sentence}"` : sentence) + (random() < 0.2 ? '\n\n' : ' '));
  }
  return sentences.join('');
}
