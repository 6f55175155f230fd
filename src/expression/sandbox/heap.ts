import type { QuickJSEmscriptenModule } from 'quickjs-emscripten-core';

interface Memory {
  readonly buffer: ArrayBuffer;
  grow(pages: number): number;
}
declare const WebAssembly: { Memory: new (size: { initial: number; maximum: number }) => Memory };

const pageBytes = 64 * 1024;
const blockBytes = 4096;
const emptyBlock = Buffer.alloc(blockBytes);
// How this QuickJS build is linked: static data, then the C stack, then the heap; from 16 MB up to 2 GB.
const stackBytes = 5 * 1024 * 1024;
const pages = { initial: 256, maximum: 32_768 };
/** Made once, because code that catches the failure may ask thousands of times before it is interrupted. */
const refusal = new RangeError('past the memory limit');

/** The whole state of QuickJS between two calls, when its stack is empty. */
export interface Snapshot {
  staticData: Buffer;
  heap: Buffer;
}

/** The WebAssembly memory that QuickJS lives in. QuickJS's own memory limit misses typed arrays; this one cannot. */
export class Heap {
  readonly memory = new WebAssembly.Memory(pages);
  /** Whether the last attempt to grow was refused. */
  exhausted = false;
  private ceiling = Number.POSITIVE_INFINITY;
  private start = 0;
  private allocate: (bytes: number) => number = () => 0;

  constructor() {
    const grow = this.memory.grow.bind(this.memory);
    // Emscripten takes an exception here to mean that the allocation failed.
    this.memory.grow = (count) => {
      this.exhausted = true;
      if (this.size + count * pageBytes > this.ceiling) throw refusal;
      const before = grow(count);
      this.exhausted = false;
      return before;
    };
  }

  get size(): number {
    return this.memory.buffer.byteLength;
  }

  /** To be called before anything is allocated, since the first address shows where the heap starts. */
  attach(module: QuickJSEmscriptenModule): void {
    this.allocate = module._malloc;
    this.start = this.allocate(1) - blockBytes;
    const deepestStack = this.bytes().subarray(this.staticEnd(), this.staticEnd() + blockBytes);
    if (!deepestStack.equals(emptyBlock)) throw new Error('this QuickJS build has an unknown memory layout');
  }

  /** Needs the unused heap to be all zeros, as it is at first and after `wipe`. */
  snapshot(): Snapshot {
    const bytes = this.bytes();
    return {
      staticData: Buffer.from(bytes.subarray(0, this.staticEnd())),
      heap: Buffer.from(bytes.subarray(this.start, this.usedEnd())),
    };
  }

  wipe(): void {
    this.bytes().fill(0, this.start, this.usedEnd());
  }

  /** Undoes all that happened since the snapshot, and allows this much more memory than it uses. */
  restore({ staticData, heap }: Snapshot, allowedBytes = Number.POSITIVE_INFINITY): void {
    const bytes = this.bytes();
    bytes.set(staticData, 0);
    bytes.set(heap, this.start);
    this.exhausted = false;
    this.ceiling = this.start + heap.length + allowedBytes;
    // Memory never shrinks, so what lies past the ceiling is taken out of use.
    if (this.size > this.ceiling) this.allocate(this.size - this.ceiling);
  }

  /** Writes a C string at an address that was allocated for it. */
  writeText(text: string, address: number): void {
    if (address === 0) throw refusal;
    const bytes = this.bytes();
    bytes[address + bytes.write(text, address)] = 0;
  }

  private bytes(): Buffer {
    return Buffer.from(this.memory.buffer);
  }

  private staticEnd(): number {
    return this.start - stackBytes + 2 * blockBytes;
  }

  private usedEnd(): number {
    const bytes = this.bytes();
    let end = bytes.length;
    while (emptyBlock.compare(bytes, end - blockBytes, end) === 0) end -= blockBytes;
    return end;
  }
}
