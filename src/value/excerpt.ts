/** The beginning of a text, for a report. It is a copy, so it does not keep a large reply in memory. */
export function excerpt(text: string, lengthMax = 2000): string {
  return text.length <= lengthMax ? text : `${[...text.slice(0, lengthMax + 1)].slice(0, -1).join('')}…`;
}
