const grouped = new Intl.NumberFormat('en');
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const day = new Intl.DateTimeFormat('en-GB', { month: 'short', day: 'numeric' });
/** Where the server stops counting the jobs in one place. */
const censusMax = 100_000;

export const number = (count: number) => grouped.format(count);
export const amount = (value: number) => (value < 10 ? rough.format(value) : number(Math.round(value)));
export const atLeast = (count: number) => `${number(count)}${count === censusMax ? '+' : ''}`;
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** The middle of an id is the same for all the jobs of one start. */
export const shortId = (id: string) => `${id.slice(0, 4)}…${id.slice(-6)}`;

export function duration(ms: number | undefined): string {
  if (ms === undefined) return '–';
  if (ms < 1000) return `${amount(Math.max(0, ms))} ms`;
  if (ms < 120_000) return `${amount(ms / 1000)} s`;
  if (ms < 7_200_000) return `${amount(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${amount(ms / 3_600_000)} h` : `${amount(ms / 86_400_000)} d`;
}

/** With no end, until now. */
export function elapsed(from: string, to: string | undefined): string {
  return duration((to ? Date.parse(to) : Date.now()) - Date.parse(from));
}

/** Local, and with its day unless that is today. */
export function time(iso: string): string {
  const date = new Date(iso);
  const today = date.toDateString() === new Date().toDateString();
  return `${today ? '' : `${day.format(date)}, `}${clock.format(date)}`;
}
