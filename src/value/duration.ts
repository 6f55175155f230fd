const unitMs = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

const unitNames: Record<string, keyof typeof unitMs> = {
  ...{ ms: 'ms', s: 's', sec: 's', second: 's', m: 'm', min: 'm', minute: 'm' },
  ...{ h: 'h', hour: 'h', d: 'd', day: 'd' },
};

/** Reads `250ms`, `1.5s`, `20 minutes` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (text.length > 100 || !/^(?:\d+(?:\.\d+)? ?[a-z]+ ?)+$/.test(text)) return undefined;
  let ms = 0;
  for (const [, amount, name = ''] of text.matchAll(/([\d.]+) ?([a-z]+)/g)) {
    const unit = [name, name.slice(0, -1)].find((spelling) => Object.hasOwn(unitNames, spelling));
    if (!unit || (unit !== name && (!name.endsWith('s') || unit.length < 3))) return undefined;
    ms += Number(amount) * unitMs[unitNames[unit] as keyof typeof unitMs];
  }
  return ms <= Number.MAX_SAFE_INTEGER ? ms : undefined;
}

/** For people: `250ms`, `1.5s`, `2m 5s`. */
export function formatDuration(ms: number): string {
  if (ms < 10) return `${Number(ms.toFixed(1))}ms`;
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const whole = Math.round(ms / 1000) * 1000;
  const [large, small] =
    whole >= unitMs.d ? (['d', 'h'] as const) : whole >= unitMs.h ? (['h', 'm'] as const) : (['m', 's'] as const);
  const rest = Math.floor((whole % unitMs[large]) / unitMs[small]);
  return `${Math.floor(whole / unitMs[large])}${large}${rest ? ` ${rest}${small}` : ''}`;
}
