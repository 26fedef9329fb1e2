# SPDX-License-Identifier: GPL-2.0
"""What the two halves share: guests, and tables with targets."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
RESULTS = TOP / "build/bench"
PMUSAMP = TOP / "build/pmusamp"

verdicts: Counter[bool] = Counter()


def output_of(*command: str | Path) -> str:
    """Runs a command that must succeed."""
    done = subprocess.run(command, cwd=TOP, text=True, capture_output=True,
                          env=os.environ | {"LC_ALL": "C"})
    if done.returncode:
        sys.exit(f"bench: {' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_guest(kernel: str, chip: str, out: Path, parts: list[str]) -> None:
    shutil.rmtree(out, ignore_errors=True)
    if subprocess.call(["tests/lab/run", "--kernel", kernel, "--chip", chip, "--timeout", "3600",
                        "--out", out, "tests/bench/guest.sh", *parts], cwd=TOP):
        sys.exit(f"bench: the guest {kernel}/{chip} failed; what it left is in {out}")


def verdict(text: str, met: bool) -> str:
    verdicts[met] += 1
    return f"{text} {'met' if met else 'MISSED'}"


def at_most(value: float, limit: float, digits: int = 2) -> str:
    """A figure is judged as it is printed."""
    return verdict(f"{value:,.{digits}f} (<= {limit:g})", round(value, digits) <= limit)


def at_least(value: float, limit: float, digits: int = 2) -> str:
    return verdict(f"{value:,.{digits}f} (>= {limit:g})", round(value, digits) >= limit)


def table(title: str, header: list[str], rows: Sequence[Sequence[object]], labels: int = 1) -> None:
    """Prints Markdown, ready for the manual. The first @labels columns are set to the left."""
    cells = [header] + [[c if isinstance(c, str) else f"{c:,.0f}" for c in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * (w - 1) + ("-" if i < labels else ":") for i, w in enumerate(widths)])
    print(f"\n{title}\n")
    for row in cells:
        print("|", " | ".join(c.ljust(w) if i < labels else c.rjust(w)
                              for i, (c, w) in enumerate(zip(row, widths))), "|")


def conclude() -> None:
    print(f"\n{verdicts[True]} targets met, {verdicts[False]} missed")
