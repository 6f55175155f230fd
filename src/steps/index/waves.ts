// A document's chunks are written in waves (0-7, 8-15, 16-31, ...), each only when the one before it has landed, and
// removed from the last wave down. So whatever was cut short, no wave holds a chunk unless the last chunk of the wave
// before it exists, and all of them can be found by id: with no search, no refresh and no field of ours.
// Indexes that are already written depend on these bounds.

const firstWaveSize = 8;

export function chunkId(id: string, position: number): string {
  return `${id}-${position}`;
}

/** Where the wave after this chunk's begins. */
export function waveEnd(position: number): number {
  let end = firstWaveSize;
  while (end <= position) end *= 2;
  return end;
}

export function beginsWave(position: number): boolean {
  return position > 0 && waveEnd(position - 1) === position;
}
