name: embeddings
description: Cuts articles into passages and embeds them, many to a call. A second run calls nothing.

services:
  models:
    url: ${env.EXAMPLES_URL ?? 'http://127.0.0.1:8750'}

steps:
  - id: passages
    chunk: { text: "${doc.text}", by: sentence, size: 160, overlap: 40 }

  - id: each
    forEach:
      in: ${steps.passages}
      steps:
        - id: embed
          http: { service: models, path: /v1/embeddings, body: { model: hashed-words, input: "${batch}" } }
          batch: { item: "${item.text}", size: 32, results: "${result.data}" }
          pick: ${result.embedding}
          cache: true
        - id: pair
          set: { text: "${item.text}", start: "${item.start}", end: "${item.end}", vector: "${steps.embed}" }

output: { id: "${doc.id}", passages: "${steps.each}" }
