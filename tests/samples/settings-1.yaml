version: 1
baseline: leaktrail-baseline.jsonl
suppressions:
  - leaks.supp
kinds: -mapping
project: [libexample-fi]
fail-on: -late-release
