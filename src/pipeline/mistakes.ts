/** A longer line is not shown with its mistake. */
export const shownLengthMax = 200;

/** Something wrong in a definition. Lines and columns count from 1. */
export interface Mistake {
  file: string;
  line: number;
  column: number;
  /** What is wrong, and the likely fix. */
  message: string;
  /** The line as it stands in the file. */
  text?: string | undefined;
}

/** The definition cannot run. No call has been made. */
export class DefinitionError extends Error {
  override readonly name = 'DefinitionError';

  constructor(readonly mistakes: Mistake[]) {
    super(mistakes.map(formatMistake).join('\n'));
  }
}

/** For a file that cannot be read at all. */
export function unreadable(file: string, message: string, line = 1): DefinitionError {
  return new DefinitionError([{ file, line, column: 1, message }]);
}

function formatMistake({ file, line, column, message, text }: Mistake): string {
  const heading = `${file}:${line}:${column}: ${message}`;
  if (!text?.trim() || text.length > shownLengthMax) return heading;
  return `${heading}\n    ${text}\n    ${text.slice(0, column - 1).replace(/[^\t]/g, ' ')}^`;
}

/** `; did you mean "x"?` if one of the choices is near enough, else a list of them. */
export function suggest(word: string, choices: Iterable<string>, what = 'the choices here are'): string {
  const all = [...choices];
  const guess = nearest(word, all);
  if (guess !== undefined) return `; did you mean "${guess}"?`;
  return all.length === 0 ? '' : `; ${what} ${all.join(', ')}`;
}

export function nearest(word: string, choices: Iterable<string>): string | undefined {
  const plain = (text: string) => text.toLowerCase().replace(/[-_]/g, '').slice(0, 100);
  let best: string | undefined;
  let bestDistance = Math.max(1, Math.floor(word.length / 3)) + 1;
  for (const choice of choices) {
    const [first, second] = [plain(word), plain(choice)];
    const sameStem = first.length >= 4 && second.length >= 4 && first.slice(0, 4) === second.slice(0, 4);
    const distance = Math.min(editDistance(first, second), sameStem ? Math.floor(word.length / 3) + 0.5 : 99);
    if (distance < bestDistance) [best, bestDistance] = [choice, distance];
  }
  return best;
}

/** Two swapped neighbours count as one edit. */
function editDistance(first: string, second: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: second.length + 1 }, (_, column) => column);
  for (let row = 1; row <= first.length; row++) {
    const current = [row];
    for (let column = 1; column <= second.length; column++) {
      const swapped = first[row - 1] === second[column - 2] && first[row - 2] === second[column - 1];
      current[column] = Math.min(
        (previous[column] as number) + 1,
        (current[column - 1] as number) + 1,
        (previous[column - 1] as number) + Number(first[row - 1] !== second[column - 1]),
        swapped ? (older[column - 2] as number) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    [older, previous] = [previous, current];
  }
  return previous[second.length] as number;
}
