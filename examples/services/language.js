import { bestMatch, wordsOf } from './words.js';

const commonWords = {
  en: 'the and is it was not with after but for my of to',
  de: 'der die das und ist nicht nach mit sehr ein eine war',
  es: 'el los las y es muy pero con una del llegó',
  fr: 'le les et est très pas avec une au après je',
};

const lexicons = {
  en: {
    good: 'good great quiet sturdy sharp easy fast love',
    bad: 'broke leaks loud dull late flimsy',
    not: 'not never',
  },
  de: { good: 'gut leise stabil scharf schnell', bad: 'kaputt laut undicht stumpf spät', not: 'nicht nie' },
  es: { good: 'bueno buena excelente rápido fácil', bad: 'roto rota malo ruidoso tarde', not: 'no nunca' },
};

export function detectLanguage(text) {
  return { language: bestMatch(text, commonWords)?.name ?? 'und' };
}

/** Counts praise against complaint. A negation turns the word after it round. */
export function judgeSentiment({ text, language }) {
  if (!Object.hasOwn(lexicons, language)) throw new Error(`there is no lexicon for the language ${language}`);
  const is = (kind, word) => Number(wordsOf(lexicons[language][kind]).includes(word));
  const words = wordsOf(text);
  let score = 0;
  for (const [index, word] of words.entries()) {
    score += (is('good', word) - is('bad', word)) * (is('not', words[index - 1]) ? -1 : 1);
  }
  return { label: ['negative', 'neutral', 'positive'][Math.sign(score) + 1], score };
}
