name: custom
description: Runs code of your own, as a step kind and as a function.

use: [./redact.js]

steps:
  - id: redact
    redact: { text: "${doc.text}", kinds: [email, phone] }
    into: text

  - id: fingerprint
    function: ./fingerprint.js#fingerprint
    into: fingerprint
