"""Run as `python -m benchmarks.speed [peers] [breadth] [scale] [groups]`; all by default."""

import sys
from importlib import import_module

for section in sys.argv[1:] or ("peers", "breadth", "scale", "groups"):
    print(f"\n## {section}\n")
    import_module(f"benchmarks.speed.{section}").main()
