// What Anuvaad's own tools take. Any other tool gets the default mapping.

export interface Mapping {
  /** `files`: `{files}`. `inputs`: `{inputs: [{file, config}]}`. `pair`: `{source, target}`. `forward`: as it came. */
  shape?: 'files' | 'inputs' | 'pair' | 'forward' | undefined;
  /** Fields of the request's first file, which each file gets at a later step. */
  carry?: string[] | undefined;
}

/** One that `dropsRepeats` ignores a job that it has seen, so asking again is no use. */
type Tool = Mapping & { dropsRepeats?: boolean };

const each = <Value>(names: string[], value: Value) => names.map((name) => [name, value] as const);

export const shippedTools = new Map<string, Tool>([
  ...each<Tool>(['FILE-CONVERTER', 'ANNOTATOR', 'BLOCK-MERGER', 'IMAGE-OCR', 'FILE-TRANSLATOR-DOWNLOAD'], {
    shape: 'files',
  }),
  ...each<Tool>(['TOKENISER', 'OCR-TOKENISER', 'FILE-TRANSLATOR'], { shape: 'files', dropsRepeats: true }),
  ['TRANSLATOR', { shape: 'files', carry: ['model', 'context'], dropsRepeats: true }],
  ...each<Tool>(['WORD-DETECTOR', 'LAYOUT-DETECTOR', 'BLOCK-SEGMENTER'], { shape: 'inputs' }),
  ...each<Tool>(['OCR-TESSERACT', 'OCR-DD20-TESSERACT'], { shape: 'inputs' }),
  ...each<Tool>(['OCR-GOOGLE-VISION', 'OCR-DD10-GOOGLE-VISION', 'OCR-DD15-GOOGLE-VISION'], { shape: 'inputs' }),
  ['ALIGNER', { shape: 'pair' }],
]);

/** Each field's dotted path, from `request` or the last `output`. One that ends in "?" may be missing. */
export type Fields = Record<string, string>;

/** The first whose `when` leads to something is used. */
export interface Form {
  when?: string;
  input: string | Fields;
  /** More keys for the envelope. */
  beside?: Fields;
}

export interface HttpTool {
  /** The name that it is sent. */
  tool?: string;
  forms: Form[];
}

const from = (base: string, names: string[], mark = ''): Fields =>
  Object.fromEntries(names.map((name) => [name, `${base}.${name}${mark}`]));

const languages = ['source_language_code', 'target_language_code'];
const editing = from('request', ['modifiedSentences', 'context', 'retranslate'], '?');

const tokeniser: HttpTool = {
  tool: 'TOKENISER',
  forms: [
    { when: 'request.paragraphs', input: from('request', ['model_id', ...languages, 'locale', 'paragraphs']) },
    {
      input: {
        ...{ record_id: 'request.recordID', model_id: 'request.model.model_id' },
        ...{ locale: 'request.locale', text_blocks: 'request.textBlocks' },
      },
    },
  ],
};

const translator: HttpTool = {
  tool: 'TRANSLATOR',
  forms: [
    {
      when: 'output.0.sentences',
      input: {
        ...from('output.0', ['model_id', ...languages, 'sentences']),
        workflowCode: 'request.workflowCode',
        ...editing,
      },
    },
    {
      when: 'output',
      input: {
        ...{ recordID: 'output.record_id', locale: 'output.locale', textBlocks: 'output.text_blocks' },
        ...{ model: 'request.model', ...editing },
      },
    },
    { input: 'request', beside: from('request', languages) },
  ],
};

export const httpTools = new Map<string, HttpTool>([
  ...each(['SYNC-BLOCK-TOKENISER', 'SYNC-PARAGRAPH-TOKENIZER', 'TOKENISER'], tokeniser),
  ...each(['SYNC-BLOCK-TRANSLATOR', 'SYNC-SENTENCE-TRANSLATOR', 'TRANSLATOR'], translator),
  ...each<HttpTool>(['SYNC-FILE-TRANSLATOR', 'FILE-TRANSLATOR'], {
    tool: 'FILE-TRANSLATOR',
    forms: [{ input: from('request', ['files']) }],
  }),
  ['SYNC-DOCUMENT-PREPROCESS', { forms: [{ input: 'request.input' }] }],
]);

export const otherHttpTool: HttpTool = { forms: [{ when: 'output', input: 'output' }, { input: 'request' }] };
