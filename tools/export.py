"""Write the package from the notebooks, or with --check verify that it is up to date.

The export goes to an empty folder and whole trees are compared, so that a module whose
notebook was renamed or removed does not linger.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def modules(root: Path) -> dict[Path, str]:
    files = (root / "graphtutor").rglob("*.py")
    return {file.relative_to(root): file.read_text(encoding="utf-8") for file in files}


def fresh_export() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copy(ROOT / "pyproject.toml", root)
        shutil.copytree(ROOT / "nbs", root / "nbs")
        subprocess.run([Path(sysconfig.get_path("scripts")) / "nbdev-export"], cwd=root, check=True)
        return modules(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if out of date")
    check = parser.parse_args().check
    old, new = modules(ROOT), fresh_export()
    changed = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    if check and changed:
        sys.exit(f"Out of step with nbs/: {', '.join(map(str, changed))}. Run `make export`.")
    for path in changed:
        if path in new:
            (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / path).write_text(new[path], encoding="utf-8", newline="\n")
        else:
            (ROOT / path).unlink()
    print(f"{len(new)} modules, {len(changed)} changed")


if __name__ == "__main__":
    main()
