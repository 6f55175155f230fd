name: conversion
description: Submits each page for conversion, polls until it is done, and fetches the Markdown.

services:
  docling:
    url: ${env.DOCLING_URL ?? env.EXAMPLES_URL ?? 'http://127.0.0.1:8750'}
    concurrency: 4 # conversions under way, not requests

steps:
  - id: convert
    http:
      service: docling
      path: /v1/convert/file/async
      multipart:
        files: { content: "${doc.html}", filename: "${doc.name}", type: text/html }
        to_formats: md
      poll:
        path: /v1/status/poll/${handle.task_id}
        every: 200ms
        until: ${result.task_status === 'success'}
        failWhen: ${result.task_status === 'failure'}
        then: { path: "/v1/result/${handle.task_id}" }
    timeout: 20m
    pick: ${result.document.md_content}

output: { name: "${doc.name}", markdown: "${steps.convert}" }
