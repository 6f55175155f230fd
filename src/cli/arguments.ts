import { InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

export const several = (text: string, earlier: string[] = []) => [...earlier, text];

/** Any other ending gives JSON Lines, which under one of these would be a file that nothing opens. */
export function outputFile(name: string): string {
  if (/\.(?:xlsx?|ods|parquet)$/i.test(name))
    throw new InvalidArgumentError('Millrace does not write that format. For a table, end the name in .csv.');
  return name;
}
