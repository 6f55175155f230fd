// What the stub answers. Replies depend on the request, so one given to the wrong document is noticed.
import { hashText, seededRandom } from './random.js';

export const embeddingDimensions = 1536;

export function annotationOf(step, text) {
  return { step, length: text.length, head: text.slice(0, 20) };
}

export function embeddingOf(text) {
  const random = seededRandom(hashText(text));
  // Nine decimals, as embedding services print them.
  return Array.from({ length: embeddingDimensions }, () => (Math.floor(random() * 2e8) - 1e8) / 1e9);
}
