// Mends the client's table of compressions, which is the only way into it.
import zstd from '@bokuweb/zstd-wasm';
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

const zstdBytesMax = 256 << 20;
const zstdNoRoom = 'code -70';
const asBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Java's frames do not state their size, and the library must be given room for all of it. */
function decompressZstd(data: Buffer, room = 1 << 20): Buffer {
  try {
    return asBuffer(zstd.decompress(data, { defaultHeapSize: room }));
  } catch (error) {
    if (room >= zstdBytesMax || !String(error).endsWith(zstdNoRoom)) throw error;
    return decompressZstd(data, room * 4);
  }
}

// The client takes zstd from Node, and Node 20 has none.
await zstd.init();
Object.assign(compressionsAlgorithms.zstd, {
  compressSync: (data: Buffer) => asBuffer(zstd.compress(data)),
  decompressSync: decompressZstd,
});
