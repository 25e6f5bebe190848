"""Run benchmarks and print Markdown tables: python -m benchmarks [NAME ...]."""

import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path

available = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if not module.name.startswith("_")
]
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}; try {', '.join(available)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or available:
    importlib.import_module(f"benchmarks.{name}").main()
