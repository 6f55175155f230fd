// Mends the client's table of compressions, which is the only way into it.
import { compressionsAlgorithms } from '@platformatic/kafka';

const javaSnappyMagic = Buffer.from('\x82SNAPPY\0', 'latin1');
const decompressBlock = compressionsAlgorithms.snappy.decompressSync;

/** Java writes a 16-byte header and then blocks, each after its length. The client knows only one bare block. */
function decompressSnappy(data: Buffer): Buffer {
  if (!data.subarray(0, javaSnappyMagic.length).equals(javaSnappyMagic)) return decompressBlock(data);
  const blocks: Buffer[] = [];
  for (let at = 16; at < data.length; ) {
    const end = at + 4 + data.readUInt32BE(at);
    blocks.push(decompressBlock(data.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

Object.assign(compressionsAlgorithms.snappy, { decompressSync: decompressSnappy });
