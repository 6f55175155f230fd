name: reviews
description: Finds each review's language and sentiment, and decides who should read it.

services:
  nlp:
    url: ${env.EXAMPLES_URL ?? 'http://127.0.0.1:8750'}
    timeout: 10s

steps:
  - id: blank
    when: ${doc.text.trim() === ''}
    stop: { status: dropped, reason: stars only }

  - id: language
    http: { service: nlp, path: /language, body: { text: "${doc.text}" } }
    pick: ${result.language}
    into: language

  - id: sentiment
    when: ${['en', 'de', 'es'].includes(doc.language)}
    http: { service: nlp, path: /sentiment, body: { text: "${doc.text}", language: "${doc.language}" } }
    pick: ${result.label}
    into: sentiment

  - id: route
    switch:
      - when: ${doc.sentiment === undefined}
        steps: [{ id: translate, set: translation }]
      - when: ${doc.sentiment === 'negative' || doc.stars <= 2}
        steps: [{ id: escalate, set: support }]
      - steps: [{ id: publish, set: shop }]
    into: route
