name: pdfs
description: Takes a folder of PDFs to chunks in OpenSearch or Elasticsearch, each with its page and its vector.

services:
  models:
    url: ${env.EXAMPLES_URL ?? 'http://127.0.0.1:8750'}
  search:
    url: ${env.OPENSEARCH_URL ?? 'http://127.0.0.1:9200'}

steps:
  - id: read
    extract: { file: "${doc.file}" }

  - id: passages
    chunk: { text: "${steps.read.text}", by: sentence, size: 200 }

  - id: chunks
    forEach:
      in: ${steps.passages}
      steps:
        - id: embed
          http: { service: models, path: /v1/embeddings, body: { model: hashed-words, input: "${batch}" } }
          batch: { item: "${item.text}", size: 32, results: "${result.data}" }
          pick: ${result.embedding}
        - id: record
          set:
            path: ${doc.path}
            page: ${steps.read.pages.find((page) => page.end > item.start).number}
            text: ${item.text}
            vector: ${steps.embed}

  - id: save
    index: { service: search, name: manuals, id: "${doc.path}", documents: "${steps.chunks}" }

output: { path: "${doc.path}", pages: "${steps.read.pages.length}", chunks: "${steps.save.length}" }
