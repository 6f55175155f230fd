import { hash } from 'node:crypto';

/**
 * The same for texts that differ only in case, spacing or punctuation.
 * @type {import('millrace').StepFunction<{ text: string }, string>}
 */
export const fingerprint = ({ text }) => {
  const letters = text.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]/gu, '');
  return hash('sha256', letters).slice(0, 12);
};
