export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function fastest(runs) {
  return runs.reduce((best, run) => (run.stepsPerSecond > best.stepsPerSecond ? run : best));
}
