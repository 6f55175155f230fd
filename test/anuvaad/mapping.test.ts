import { expect, test } from 'vitest';
import { firstInput, laterInput } from '../../src/edges/anuvaad/plan/mapping.js';
import { shippedTools } from '../../src/edges/anuvaad/plan/tools.js';
import { validateRequest } from '../../src/edges/anuvaad/validate.js';

const files = [
  { path: 'a', type: 'pdf', locale: 'en', config: { OCR: 1 } },
  { path: 'b', type: 'txt', locale: 'hi', config: { OCR: 2 } },
];
const output = [
  { outputFile: 'x', outputType: 'json', outputLocale: ['ta', 'en'] },
  { outputFile: 'y', outputType: 'json' },
];
const first = (tool) => firstInput(shippedTools.get(tool), { files }).input;
const later = (tool, given = output) => laterInput(shippedTools.get(tool) ?? {}, { files }, given).input;
const image = (name, type, OCR) => ({ file: { identifier: name, name, type }, config: { OCR } });

test('each shape is made from the request, and from the step before', () => {
  expect(first('FILE-TRANSLATOR-DOWNLOAD')).toEqual({ files });
  const made = [
    { path: 'x', type: 'json', locale: 'ta' },
    { path: 'y', type: 'json', locale: 'hi' },
  ];
  for (const tool of ['OCR-TOKENISER', 'IMAGE-OCR', 'UNKNOWN']) expect(later(tool)).toEqual({ files: made });
  expect(first('WORD-DETECTOR')).toEqual({ inputs: [image('a', 'pdf', 1), image('b', 'txt', 2)] });
  expect(later('LAYOUT-DETECTOR')).toEqual({ inputs: [image('x', 'json', 1), image('y', 'json', 1)] });
  expect(first('ALIGNER').target).toEqual({ filepath: 'b', type: 'txt', locale: 'hi' });
  for (const given of [output, { files: output }])
    expect(later('ALIGNER', given).source).toEqual({ filepath: 'x', type: 'json', locale: 'ta' });
  expect(later('UNKNOWN', [1])).toEqual([1]);
  expect(() => later('TOKENISER', [])).toThrow('lists no outputFile');
  expect(() => later('ALIGNER', output.slice(1))).toThrow('two files');
});

const file = { path: 'a', type: 'pdf', locale: 'en' };
const blocks = { recordID: 'r', locale: 'en', textBlocks: [1] };
const model = { model_id: 1, source_language_code: 'en', target_language_code: 'hi' };

test.each([
  ['FILES', 'ANNOTATOR', undefined, { files: [] }],
  ['FILES_PATH', 'TOKENISER', undefined, { files: [file, null] }],
  ['FILES_TYPE', 'TOKENISER', undefined, { files: [{ path: 'a' }] }],
  ['FILES_LOCALE', 'TOKENISER', undefined, { files: [{ path: 'a', type: 'b' }] }],
  ['MODEL', 'TRANSLATOR', undefined, { files: [file] }],
  ['MODEL_ID', 'TRANSLATOR', undefined, { files: [{ ...file, model: {} }] }],
  ['SRC_LANG', 'TRANSLATOR', undefined, { files: [{ ...file, model: { model_id: 1 } }] }],
  ['CONFIG', 'OCR-TESSERACT', undefined, { files: [{ ...file, config: {} }] }],
  ['RECORD_ID', 'TOKENISER', 'BLOCK', {}],
  ['LOCALE', 'TOKENISER', 'BLOCK', { recordID: 'r' }],
  ['TEXT_BLOCKS', 'TOKENISER', 'BLOCK', { ...blocks, textBlocks: [] }],
  ['TGT_LANG', 'TRANSLATOR', 'BLOCK', { ...blocks, model: { ...model, target_language_code: undefined } }],
  ['MODIFIED_SENT', 'TRANSLATOR', 'BLOCK', { ...blocks, model }],
  ['MODEL_ID', 'TRANSLATOR', 'SENTENCE', {}],
  ['TEXT', 'TRANSLATOR', 'SENTENCE', { model_id: 1, paragraphs: [{ s_id: 1 }] }],
  ['SENTENCE_ID', 'TRANSLATOR', 'SENTENCE', { model_id: 1, sentences: [{ src: 'a' }] }],
])('%s_NOT_FOUND for %s', (code, tool, translation, request) => {
  const workflow = { type: translation ? 'SYNC' : 'ASYNC', translation, steps: [{ tool, ...shippedTools.get(tool) }] };
  expect(() => validateRequest(workflow, request)).toThrow(expect.objectContaining({ code: `${code}_NOT_FOUND` }));
});

test("an annotator's files need nothing", () => {
  expect(() => validateRequest({ type: 'ASYNC', steps: [{ tool: 'ANNOTATOR' }] }, { files: [{}] })).not.toThrow();
});
