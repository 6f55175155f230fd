import { withoutNul } from './connection.js';

type Cell = string | number | null | undefined;

const typeIds = { int8: 20, float8: 701, text: 25 };
const headerBytes = 20;

export type ColumnType = keyof typeof typeIds;

/**
 * One column of some rows, as an array in PostgreSQL's binary form. In the text form both sides would go through every
 * document to escape and unescape its quotes.
 * @param cells Row after row, each `width` long.
 */
export function columnArray(type: ColumnType, cells: readonly Cell[], column: number, width: number): Buffer {
  let size = headerBytes;
  for (let index = column; index < cells.length; index += width) {
    const cell = cells[index];
    size += typeof cell === 'string' ? 4 + Buffer.byteLength(withoutNul(cell)) : 12;
  }
  const buffer = Buffer.allocUnsafe(size);
  // Dimensions, whether there may be nulls, the type, the length and the first index.
  let at = 0;
  for (const field of [1, 1, typeIds[type], cells.length / width, 1]) at = buffer.writeInt32BE(field, at);
  for (let index = column; index < cells.length; index += width) {
    const cell = cells[index];
    if (cell === null || cell === undefined) at = buffer.writeInt32BE(-1, at);
    else if (typeof cell === 'string') {
      const length = buffer.write(withoutNul(cell), at + 4);
      at = buffer.writeInt32BE(length, at) + length;
    } else {
      at = buffer.writeInt32BE(8, at);
      if (type === 'float8') at = buffer.writeDoubleBE(cell, at);
      else at = buffer.writeUInt32BE(cell >>> 0, buffer.writeInt32BE(Math.floor(cell / 2 ** 32), at));
    }
  }
  return buffer.subarray(0, at);
}
