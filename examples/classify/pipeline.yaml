name: classify
description: Adds a topic and an urgency to each row of a CSV, through an OpenAI-compatible endpoint.

services:
  llm:
    url: ${env.OPENAI_BASE_URL ?? (env.EXAMPLES_URL ?? 'http://127.0.0.1:8750') + '/v1'}
    headers: { authorization: "Bearer ${env.OPENAI_API_KEY ?? 'no-key-needed'}" }
    rate: 500/min
    timeout: 60s
    retry: { attempts: 6, delay: 200ms }

steps:
  - id: classify
    http:
      service: llm
      path: /chat/completions
      body:
        model: gpt-4o-mini
        response_format: { type: json_object }
        messages:
          - role: system
            content: >-
              Classify this message to a kitchenware shop. Answer with a JSON object that has "topic"
              (billing, delivery, repair, account or other) and "urgent" (true or false).
          - role: user
            content: ${doc.message}
    # An answer that does not parse, or is not what was asked for, is asked for again.
    pick: ${JSON.parse(result.choices[0].message.content)}
    expect: >-
      ${['billing', 'delivery', 'repair', 'account', 'other'].includes(output.topic)
      && typeof output.urgent === 'boolean'}

  # Only these two, so that nothing else in an answer can overwrite a column.
  - id: columns
    set: { topic: "${steps.classify.topic}", urgent: "${steps.classify.urgent}" }
    into: .
