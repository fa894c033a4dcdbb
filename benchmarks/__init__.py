"""The figures in docs/figures.md. Run `python -m benchmarks --help`."""

import facade_gis  # noqa: F401  (turns telemetry off before a benchmark imports onnxruntime)
