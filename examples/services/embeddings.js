import { hash } from 'node:crypto';
import { wordsOf } from './words.js';

const dimensions = 16;

/** In the shape of OpenAI's embeddings API. */
export function embed({ model, input }) {
  const data = [input].flat().map((text, index) => ({ object: 'embedding', index, embedding: vectorOf(text) }));
  return { object: 'list', model, data };
}

/** Feature hashing: texts that share words point the same way. */
function vectorOf(text) {
  const vector = new Array(dimensions).fill(0);
  for (const word of wordsOf(text)) {
    const [slot, sign] = hash('sha256', word, 'buffer');
    vector[slot % dimensions] += sign % 2 ? 1 : -1;
  }
  const length = Math.hypot(...vector) || 1;
  return vector.map((value) => Number((value / length).toFixed(4)));
}
