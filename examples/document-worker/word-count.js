import { text } from 'node:stream/consumers';
import { defineWorker } from 'millrace/document-worker';

const wordsPerPage = 250;
const publishers = new Map([['A Christmas Carol', ['Chapman and Hall', 'Elliot Stock']]]);

/** Counts the words and pages of CONTENT, wherever that is kept, and looks up the publishers of TITLE. */
export default defineWorker({
  name: 'worker-wordcount',
  version: '1.0.0',
  async processDocument(document) {
    const content = document.getField('CONTENT');
    if (!content.hasValues()) return;
    let words = 0;
    for (const value of content.getValues()) words += (await text(value.openInputStream())).match(/\S+/g)?.length ?? 0;
    document.getField('WORD_COUNT').add(words);
    document.getField('PAGE_COUNT').add(Math.ceil(words / wordsPerPage));
    for (const title of document.getField('TITLE').getStringValues())
      for (const publisher of publishers.get(title) ?? []) document.getField('PUBLISHER').add(publisher);
  },
});
