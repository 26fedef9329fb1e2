#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""How fast this host reads traces, beside perf. See Documentation/reference/figures.md."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from common import PMUSAMP, RESULTS, TOP, at_least, at_most, conclude, output_of, run_guest, table

TRACES = RESULTS / "traces"
MKTRACE = TOP / "build/tests/mktrace"
COMPRESS = TOP / "build/tests/compress"
ROUNDS = 15
# What a busy CPU gives at 10,000 cycles and 3 GHz.
CPU_RATE = 300_000
LENGTHS = [3_000_000, 50_000_000]
READERS = {"export": ["export", "--format", "csv"], "report": ["report", "--stdio"], "phases": ["phases"]}


class Usage(NamedTuple):
    seconds: float
    mib: float
    elapsed: float = 0


def run_once(command: tuple[str | Path, ...]) -> Usage:
    # A child's peak memory starts from its parent's, so a small parent goes between.
    with tempfile.NamedTemporaryFile("r") as said:
        began = time.monotonic()
        child = subprocess.Popen(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.monotonic() - began
        text = Path(said.name).read_text()
    if status:
        sys.exit(f"bench: {' '.join(map(str, command))} failed:\n{text}")
    return Usage(usage.ru_utime + usage.ru_stime, int(text.split()[-1]) / 1024, elapsed)


def on_cores(count: int) -> tuple[str, ...]:
    return "taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))


def least_seconds(*commands: tuple[str | Path, ...]) -> list[float]:
    """Each one's least time elapsed on two cores, since other work on the host only adds to it.

    They take turns, so that a busy spell cannot cover all of one's tries alone.
    """
    rounds = [[run_once((*on_cores(2), *command)).elapsed for command in commands] for _ in range(ROUNDS)]
    return [min(tries) for tries in zip(*rounds)]


def samples_in(run: str) -> int:
    # perf's own figure counts each event of a sample, and pmusamp's PMIs include its calibration.
    name, pattern = ("perf.tally", r"(?m)^pmis (\d+)") if run == "perf" else (f"{run}.log", r"samples +([\d,]+)")
    return int(re.findall(pattern, (TRACES / name).read_text())[0].replace(",", ""))


def show_peers() -> None:
    ours, theirs = TRACES / "pmusamp.data", TRACES / "perf.data"
    rows = []
    for name, peer, target in ("export", ["script"], 50), ("report", ["report", "--stdio"], 1):
        seconds, peer_seconds = least_seconds((PMUSAMP, *READERS[name], "-i", ours),
                                              ("perf", *peer, "-i", theirs))
        rate, peer_rate = samples_in("pmusamp") / seconds, samples_in("perf") / peer_seconds
        rows.append([" ".join(READERS[name]), " ".join(["perf", *peer]), rate, peer_rate,
                     at_least(rate / peer_rate, target, 1)])
    table(f"Samples a second on two cores, start-up included, on one workload's traces ({samples_in('pmusamp'):,} "
          f"samples of pmusamp's, {samples_in('perf'):,} of perf's)",
          ["pmusamp", "peer", "pmusamp's", "perf's", "ratio"], rows, 2)


def compression_rates(cores: int) -> tuple[float, float]:
    """The best samples for each CPU second, and for each second."""
    runs = [[float(word) for word in output_of(*on_cores(cores), COMPRESS, "8", "/dev/null").split()]
            for _ in range(5)]
    return max(samples / cpu for samples, cpu, _ in runs), max(samples / wall for samples, _, wall in runs)


def export_rates(cores: int, trace: Path) -> tuple[float, float]:
    runs = [run_once((*on_cores(cores), PMUSAMP, *READERS["export"], "-i", trace)) for _ in range(5)]
    return LENGTHS[0] / min(run.seconds for run in runs), LENGTHS[0] / min(run.elapsed for run in runs)


def show_threads(trace: Path) -> None:
    output_of(MKTRACE, "-c", "32", str(LENGTHS[0]), trace)
    (z_cpu, z_one), (_, z_two) = compression_rates(1), compression_rates(2)
    (csv_cpu, csv_one), (_, csv_two) = export_rates(1, trace), export_rates(2, trace)
    table("Millions of samples from 32 busy CPUs",
          ["work", "for each CPU second", "a second, one core", "two cores", "two / one", "cores for 256 CPUs"],
          [[name, each, f"{one / 1e6:.1f}", f"{two / 1e6:.1f}", at_least(two / one, 1.7), f"{256 * CPU_RATE / cpu:.1f}"]
           for name, each, cpu, one, two in (
               ("record -z", at_least(z_cpu / 1e6, 20, 1), z_cpu, z_one, z_two),
               ("CSV, as in drain", f"{csv_cpu / 1e6:.1f}", csv_cpu, csv_one, csv_two))])


def show_growth(scratch: Path) -> None:
    few_rows, many_rows = (scratch / str(length) for length in LENGTHS)
    for trace in few_rows, many_rows:
        output_of(MKTRACE, trace.name, trace)

    # A short run can slip between the host's busy spells and a long one cannot,
    # so the short one is averaged, over runs before and after the long one.
    usages = {}
    for name, words in READERS.items():
        before, many, after = ([run_once((PMUSAMP, *words, "-i", trace)) for _ in range(count)]
                               for trace, count in ((few_rows, 3), (many_rows, 1), (few_rows, 3)))
        few = before + after
        usages[name] = Usage(fmean(u.seconds for u in few), max(u.mib for u in few)), many[0]
    table("Seconds and peak MiB on synthetic traces of 3 and 50 million rows",
          ["command", "3M: seconds", "50M: seconds", "time a row, 50M / 3M", "3M: MiB", "50M: MiB"],
          [[name, f"{few.seconds:.2f}", f"{many.seconds:.2f}",
            at_most(many.seconds / few.seconds * LENGTHS[0] / LENGTHS[1], 1.25),
            at_most(few.mib, 64, 1), at_most(many.mib, 64, 1)]
           for name, (few, many) in usages.items()])
    report, phases = least_seconds((PMUSAMP, *READERS["report"], "-i", TRACES / "pmusamp.data"),
                                   (PMUSAMP, *READERS["phases"], "-i", TRACES / "pmusamp.data"))
    table("The time that phases takes, as a multiple of report's", ["trace", "ratio"],
          [["the lab's workload", at_most(phases / report, 3, 1)],
           ["50 million rows", at_most(usages["phases"][1].seconds / usages["report"][1].seconds, 3, 1)]])


def show_compression(synthetic: Path) -> None:
    output_of(MKTRACE, "-z", str(LENGTHS[0]), synthetic)
    table("Bytes a sample with -z, in the whole file", ["trace", "samples", "bytes a sample"],
          [[name, samples, at_most(path.stat().st_size / samples, 12, 1)] for name, path, samples in (
              ("the lab's workload", TRACES / "pmusamp-z.data", samples_in("pmusamp-z")),
              ("a synthetic busy machine", synthetic, LENGTHS[0]))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true", help="use the last traces, and boot nothing")
    if not parser.parse_args().again:
        run_guest("6.1", "skylake", TRACES, ["traces"])
    elif not TRACES.exists():
        parser.error("there are no traces yet; leave out --again")

    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"\nTHIS HOST: {model}, beside {output_of('perf', '--version').strip()}.")
    show_peers()
    with tempfile.TemporaryDirectory(dir=RESULTS) as scratch:
        show_threads(Path(scratch, "many"))
        show_growth(Path(scratch))
        show_compression(Path(scratch, "compressed"))
    conclude()


if __name__ == "__main__":
    main()
