"""Real Docker Engines and Drover servers on one machine, for the tests, the demo and the benchmarks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONDA = ROOT / "build/conda/bin"
ENGINES = ROOT / "build/engines"
