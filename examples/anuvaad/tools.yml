ToolConfigs:
  - { name: INGESTER, kafka-input: corpus-ingest-in, kafka-output: corpus-ingest-out }
  - { name: PARAGRAPH-EXTRACTOR, kafka-input: corpus-paragraphs-in, kafka-output: corpus-paragraphs-out }
  - { name: SENTENCE-SPLITTER, kafka-input: corpus-sentences-in, kafka-output: corpus-sentences-out }
  - { name: SENTENCE-ALIGNER, kafka-input: corpus-align-in, kafka-output: corpus-align-out }
