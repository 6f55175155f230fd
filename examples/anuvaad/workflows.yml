WorkflowConfigs:
  - workflowCodes:
      - workflowCode: WF_A_CORPUS
        type: ASYNC
        description: Makes a parallel corpus of a text and its translation.
        useCase: A_CORPUS
        sequence:
          - { order: 0, tool: [{ name: INGESTER }] }
          - { order: 1, tool: [{ name: PARAGRAPH-EXTRACTOR }] }
          - { order: 2, tool: [{ name: SENTENCE-SPLITTER }] }
          - { order: 3, tool: [{ name: SENTENCE-ALIGNER }] }
