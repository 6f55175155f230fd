import { defineWorker } from '../../dist/edges/document-worker/index.js';

export default defineWorker({
  name: 'seen',
  version: '1.0.0',
  processDocument(document) {
    document.getField('SEEN').add(`${document.getReference()}/1`);
  },
});
