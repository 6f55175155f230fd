// Serves one file of any size from memory, with ranges. Prints its port, and then the first byte of each request.
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { pipeline } from 'node:stream';

const size = Number(process.argv[2]);
// Its length is odd, so that a part in the wrong place changes the hash. It starts like no archive.
const block = randomBytes(1024 * 1024 + 1).fill(0, 0, 8);
const etag = '"only"';

function* bytesFrom(start) {
  for (let at = start; at < size; ) {
    const offset = at % block.length;
    const piece = block.subarray(offset, offset + size - at);
    at += piece.length;
    yield piece;
  }
}

const server = createServer(({ headers }, response) => {
  const start = headers['if-range'] === etag ? Number(/\d+/.exec(headers.range)[0]) : 0;
  console.log(start);
  const range = start > 0 && { 'content-range': `bytes ${start}-${size - 1}/${size}` };
  response.writeHead(range ? 206 : 200, { etag, 'content-length': size - start, ...range });
  pipeline(bytesFrom(start), response, () => {});
}).listen(0, '127.0.0.1', () => console.log(server.address().port));
