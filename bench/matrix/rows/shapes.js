// Documents unlike those that the engine was tuned to.
import { documentOf } from '../../workload/documents.js';
import { embeddingOf } from '../../workload/replies.js';
import { chunking, computing, reference } from './steps.js';

/** The usual prose, with each letter replaced by one from `first` on. */
function scriptFrom(first, spaced = true) {
  const letter = (latin) => String.fromCodePoint(first + latin.charCodeAt(0) - 97);
  return (id, size) => {
    const text = documentOf(id, size).text.toLowerCase().replace(/[a-z]/g, letter);
    return { id, text: spaced ? text : text.replaceAll(' ', '').replaceAll('.', '。') };
  };
}

const [chinese, hindi, emoji] = [scriptFrom(0x4e00, false), scriptFrom(0x915), scriptFrom(0x1f600)];
const listOf = (length, make) => Array.from({ length }, (_, at) => make(at));

/** Sends the document's `data` to a service that sends it back. */
const echoing = (label, count, size, dataOf, settings) =>
  computing(
    label,
    count,
    { http: { service: 'stub', path: '/echo', body: { data: '${doc.data}' } } },
    ({ data }, io) => io.post('/echo', { data }),
    { size, document: (id, length) => ({ id, data: dataOf(id, length) }), ...settings },
  );

export const shapeRows = {
  'large-100kb': { ...reference, label: 'Three calls, documents of 100 KB', count: 300, size: 100_000 },
  'large-5mb': {
    ...reference,
    label: 'Three calls, documents of 5 MB',
    count: 6,
    document: (id) => documentOf(id, 5e6),
  },
  'large-chunks': chunking('`chunk` of 100 KB, up to 800 each', 100, { by: 'sentence', size: 800 }, { size: 100_000 }),
  'text-chinese': echoing('Chinese text, echoed', 2500, 1000, (id, size) => chinese(id, size).text),
  'text-emoji': echoing('Emoji, echoed', 2000, 1000, (id, size) => emoji(id, size).text),
  'text-escapes': echoing('Quotes and control characters, echoed', 2500, 1000, (id, size) =>
    documentOf(id, size).text.replace(/[aeiou]/g, (vowel) => '"\\\n\0\u001b'['aeiou'.indexOf(vowel)]),
  ),
  'chunk-chinese': chunking('`chunk` of Chinese, up to 200 each', 2000, { size: 200 }, { document: chinese }),
  'chunk-hindi': chunking('`chunk` of Hindi by sentence', 1000, { by: 'sentence', size: 200 }, { document: hindi }),
  'shape-deep': echoing('Objects 40 deep, echoed', 2500, 40, (id, depth) =>
    listOf(depth, (level) => level).reduce((inner, level) => ({ level, inner }), { id }),
  ),
  'shape-wide': echoing('Objects of 1,000 keys, echoed', 300, 1000, (id, width) =>
    Object.fromEntries(listOf(width, (at) => [`field${at}`, `value ${at} of ${id}`])),
  ),
  'shape-records': echoing('Lists of 300 small objects, echoed', 500, 300, (id, length) =>
    listOf(length, (at) => ({ at, name: `entity ${id}`, kept: at % 2 === 0, tags: ['a', 'b'] })),
  ),
  'numbers-vector': echoing('1,536 decimals, echoed', 400, 1, (id, vectors) =>
    listOf(vectors, (at) => embeddingOf(`${id} ${at}`)).flat(),
  ),
  'numbers-spelled': echoing(
    '1,000 numbers spelled like `7.0`, echoed',
    400,
    1000,
    (id, length) => listOf(length, (at) => id + at),
    { from: 'floats.jsonl' },
  ),
};
