name: document-workers
steps:
  - id: hash
    documentWorker: { module: ./family-hashing.js }
  - id: count
    documentWorker:
      module: ./word-count.js
      storage: store
      scripts:
        - name: skip-attachments.js
          script: |
            function onBeforeProcessDocument(e) {
              e.cancel = e.document.getParentDocument() !== null;
            }
