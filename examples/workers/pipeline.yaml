# Two steps that workers do. docs/workers.md has the commands.
name: workers
steps:
  - id: count
    worker: { queue: count, lease: 30s }
    into: counts
  - id: title
    worker: { queue: title, input: { text: "${doc.text}" } }
    into: title
