#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What sampling costs in the lab, beside perf and the floor. See Documentation/reference/figures.md."""

import argparse
import csv
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from common import PMUSAMP, RESULTS, at_least, at_most, conclude, output_of, run_guest, table, verdict

# Each guest has the cost of a sample, and these parts of guest.sh besides.
# "source" is for Intel: on AMD, perf's own interrupt counts towards the period, and can outlast it.
BOOTS: dict[str, list[str]] = {
    "6.1/skylake": ["switches", "callers", "truth", "rates", "memory", "source", "regions"],
    "6.1/zen2": [],
    "6.1/zen4": [],
    "6.12/skylake": ["source"],
    "6.12/zen2": ["switches", "callers", "truth"],
    "6.12/zen4": [],
}
TARGETS = {"": "program", "-all": "-a"}
ACCESSES = ["rdpmc", "rdmsr", "wrmsr", "lvt_writes"]
PERIODS = [10000, 5000, 3333, 2500]
PAIRS = 2000
CHECKS_A_SECOND = 10
# By how much guest.sh's long runs exceed its short ones.
CHECKED_SECONDS = 10
SWITCHES = 10000


def instructions(tally: Counter[str]) -> int:
    return tally["instructions_u"] + tally["instructions_k"]


def seconds(tally: Counter[str]) -> float:
    """For a CPU that never idles, as a cycle is a nanosecond."""
    return (tally["cycles_u"] + tally["cycles_k"]) / 1e9


class Boot:
    """One guest's results."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kernel, _, self.chip = name.partition("/")
        self.out: Path = RESULTS / f"{self.kernel}-{self.chip}"

    def measure(self) -> None:
        headers = output_of("tests/lab/kernel", self.kernel).strip()
        output_of("make", "floor", f"KDIR={headers}", f"MODULE_DIR=build/bench/floor/{self.kernel}")
        run_guest(self.kernel, self.chip, self.out, ["floor", "perf", "pmusamp", *BOOTS[self.name]])

    def log(self, run: str) -> str:
        return (self.out / f"{run}.log").read_text()

    def tally(self, run: str) -> Counter[str]:
        lines = (self.out / f"{run}.tally").read_text().splitlines()
        return Counter({name: int(count) for name, count in map(str.split, lines)})

    def least(self, run: str) -> Counter[str]:
        """The cheapest try, if there were several."""
        tries = [path.stem for path in self.out.glob(f"{run}.?.tally")] or [run]
        return min(map(self.tally, tries), key=instructions)

    def growth(self, pair: str) -> Counter[str]:
        """The long run less the short one, which leaves out all fixed costs."""
        tally = self.least(f"{pair}.long")
        tally.subtract(self.least(f"{pair}.short"))
        return tally

    def check(self, access: str) -> float:
        """What the register check adds in a second."""
        return self.growth("check")[access] / CHECKED_SECONDS


class Cost:
    """What a tool adds to the bare loop, for each sample."""

    def __init__(self, boot: Boot, pair: str) -> None:
        tally, bare = boot.growth(pair), boot.growth("bare")
        if ".timer" in pair:
            # The scheduler's tick goes on for as long as the run does.
            ticks = bare["interrupts"] * seconds(tally) / seconds(bare)
            samples = tally["interrupts"] - ticks
        else:
            samples = tally["pmis"]
        # A sample that was not kept would look cheap.
        log = boot.log(f"{pair}.long.1") + boot.log(f"{pair}.long.2")
        if re.search(r"throttled|ring full|[Ll]ost \d", log):
            sys.exit(f"bench: {boot.name}: {pair} lost samples:\n{log}")

        loop = instructions(bare) * tally["watched_instructions"] / bare["watched_instructions"]
        self.instructions = (instructions(tally) - loop) / samples
        self.in_nmi = tally["nmi_instructions"] / samples
        self.bytes = tally["bytes"] / samples
        checked = seconds(tally) if pair.startswith("pmusamp") else 0
        self.accesses = {name: max(0, tally[name] - (checked and checked * boot.check(name))) / samples
                         for name in ACCESSES}

    def access_list(self) -> str:
        return " + ".join(f"{count:.0f}" for count in self.accesses.values())


def show_pmi(boots: list[Boot]) -> None:
    rows = []
    for boot in boots:
        floor = Cost(boot, "floor.pmi").instructions
        for suffix, target in TARGETS.items():
            ours, perf = Cost(boot, f"pmusamp.pmi{suffix}"), Cost(boot, f"perf.pmi{suffix}")
            rows.append([boot.name, target, floor, ours.instructions, ours.in_nmi, perf.instructions,
                         at_most(ours.instructions / floor, 1.15, 3),
                         at_least(perf.instructions / ours.instructions, 3.5)])
    table("Instructions for a sample by PMI, every 10,000 cycles",
          ["guest", "target", "floor", "pmusamp", "in the NMI", "perf", "pmusamp / floor",
           "perf / pmusamp"], rows, 2)


def show_timer(boots: list[Boot]) -> None:
    rows = []
    for boot in boots:
        floor = Cost(boot, "floor.timer").instructions
        for suffix, target in TARGETS.items():
            ours = Cost(boot, f"pmusamp.timer{suffix}").instructions
            rows.append([boot.name, target, floor, ours, at_most(ours / floor, 1.3, 3)])
    table("Instructions for a sample by timer, every 10 us",
          ["guest", "target", "floor", "pmusamp", "pmusamp / floor"], rows, 2)


def show_accesses(boots: list[Boot]) -> None:
    rows = []
    for boot in boots:
        ours = [Cost(boot, f"pmusamp.pmi{suffix}") for suffix in TARGETS]
        perf = Cost(boot, "perf.pmi")
        size = max(cost.bytes for cost in ours)
        rows.append([boot.name, perf.access_list(), ours[0].access_list(),
                     at_most(max(sum(cost.accesses.values()) for cost in ours), 7, 1),
                     at_most(max(cost.accesses["rdmsr"] for cost in ours), 0),
                     " + ".join(f"{boot.check(name) / CHECKS_A_SECOND:.0f}" for name in ACCESSES),
                     perf.bytes, verdict(f"{size:.1f} (32)", round(size) <= 32)])
    table("PMU accesses (RDPMC + RDMSR + WRMSR + LVT) and bytes in the file, for a sample by PMI.\n"
          "The register check comes ten times a second, and is not counted in the samples",
          ["guest", "perf", "pmusamp", "in all", "RDMSR", "a check", "perf's bytes",
           "pmusamp's bytes"], rows)


def show_switches(boots: list[Boot]) -> None:
    def each(boot: Boot, pair: str) -> float:
        return instructions(boot.growth(pair)) / SWITCHES

    rows = []
    for boot in boots:
        bare = each(boot, "bare.switch")
        row: list[str | float] = [boot.name, bare]
        for suffix in "", "-all", "-neighbour":
            ours, perf = (each(boot, f"{tool}.switch{suffix}") - bare for tool in ("pmusamp", "perf"))
            row += [at_most(ours, 100 if suffix == "-neighbour" else 500, 0), f"{round(perf):+,}"]
        rows.append(row)
    table("Instructions added to a context switch of a pipe ping-pong",
          ["guest", "bare", "program: pmusamp", "perf", "-a: pmusamp", "perf",
           "neighbour: pmusamp", "perf"], rows)


def show_callers(boots: list[Boot]) -> None:
    rows = []
    for boot in boots:
        ours, perf = (Cost(boot, f"{tool}.frames") for tool in ("pmusamp", "perf"))
        rows.append([boot.name, ours.instructions, ours.in_nmi, perf.instructions,
                     at_least(perf.instructions / ours.instructions, 2.5)])
    table("Instructions for a sample with ten callers, every 30,000 cycles",
          ["guest", "pmusamp", "in the NMI", "perf", "perf / pmusamp"], rows)


def show_source(boots: list[Boot]) -> None:
    samples: list[list[str | float]] = []
    switches: list[list[str | float]] = []
    for boot in boots:
        for pair, label in ("plain", "root"), ("callers", "root, -g"), ("user", "a user, -g"):
            ours, perf = (Cost(boot, f"{tool}.{pair}").instructions for tool in ("source", "perf"))
            samples.append([boot.name, label, ours, perf, at_most(ours / perf, 1.2)])
        for pair, peer, label in (("rows", "rows", "root"), ("no-rows", "rows", "root, --no-switch-rows"),
                                  ("user-rows", "user-rows", "a user"),
                                  ("user-no-rows", "user-rows", "a user, --no-switch-rows"),
                                  ("parent", "parent", "a user, --no-inherit")):
            ours, perf = (instructions(boot.growth(run)) / SWITCHES
                          for run in (f"source.{pair}", f"perf.{peer}"))
            # perf neither makes a row at a switch nor keeps threads' counts apart, so those have no target.
            ratio = f"{ours / perf:.2f}" if pair in ("rows", "user-rows") else at_most(ours / perf, 1.2)
            switches.append([boot.name, label, ours, perf, ratio])
    header = ["guest", "run by", "perf source", "perf", "perf source / perf"]
    table("The perf source: instructions for a sample, every 10,000 cycles", header, samples, 2)
    table("The perf source: all instructions for each switch of a pipe ping-pong, its own included,\n"
          "with a sample every 200,000 cycles", header, switches, 2)


def show_regions(boots: list[Boot]) -> None:
    def each(boot: Boot, name: str) -> float:
        return (instructions(boot.growth(f"regions.{name}")) - instructions(boot.growth("regions.bare"))) / PAIRS

    rows = []
    for boot in boots:
        ours, papi = each(boot, "module"), each(boot, "papi")
        off, bare = (boot.growth(f"regions.{name}")["watched_instructions"] / PAIRS for name in ("off", "bare"))
        rows.append([boot.name, at_most(off - bare, 20, 0), ours, each(boot, "stat"), each(boot, "perf"),
                     papi, at_most(ours / papi, 0.33)])
    table("Instructions for a pair of markers, with the tool's own work on them",
          ["guest", "not measured", "record", "stat", "record, perf source", "PAPI", "record / PAPI"], rows)


def pmusamp_kernel_instructions(trace: Path) -> int:
    rows = output_of(PMUSAMP, "export", "-i", trace, "--comm", "window", "--fields", "instructions_k")
    return sum(int(row["instructions_k"]) for row in csv.DictReader(rows.splitlines()))


def perf_kernel_instructions(trace: Path) -> int:
    lines = output_of("perf", "script", "-i", trace, "--comms", "window", "-F", "period,event")
    return sum(map(int, re.findall(r"(\d+) +instructions:k", lines)))


def show_truth(boots: list[Boot]) -> None:
    def judge(boot: Boot, tool: str, read: Callable[[Path], int]) -> tuple[int, int, float]:
        """What the kernel ran outside NMIs, what the tool says, and its error."""
        [counts] = re.findall(r"^(\d+) (\d+) \d+ \d+ (\d+) \d+$", boot.log(f"{tool}.truth"), re.MULTILINE)
        user, kernel, in_nmis = map(int, counts)
        truth, said = kernel - in_nmis, read(boot.out / f"{tool}.truth.data")
        return truth, said, 100 * abs(said - truth) / (user + truth)

    rows = []
    for boot in boots:
        *ours, our_error = judge(boot, "pmusamp", pmusamp_kernel_instructions)
        *perf, perf_error = judge(boot, "perf", perf_kernel_instructions)
        rows.append([boot.name, *ours, at_most(our_error, 0.05, 3), *perf, f"{perf_error:.1f}"])
    table("Kernel instructions of a user loop of 60 million; the error is in % of all instructions",
          ["guest", "truth", "pmusamp", "error", "truth", "perf", "error"], rows)


def show_rates(boots: list[Boot]) -> None:
    [boot] = boots
    rows = []
    own_cycles = boot.tally("bare.rate")["watched_cycles"]
    for period in PERIODS:
        row: list[str | float] = [period]
        for tool in "pmusamp", "perf":
            tally = boot.tally(f"{tool}.rate-{period}")
            ns = tally["watched_cycles"] + tally["watched_cycles_k"] + tally["watched_nmi_cycles"]
            samples = tally["watched_nmis"]
            row += [samples * 1e9 / ns, own_cycles / samples]
        rows.append(row)
    table(f"Achieved rate on {boot.name}: samples a second, and the loop's own cycles for each.\n"
          "pmusamp has --max-overhead 95, and perf its default limits",
          ["period", "pmusamp: rate", "cycles", "perf: rate", "cycles"], rows, 0)


def show_memory(boots: list[Boot]) -> None:
    [boot] = boots
    rows = []
    for length in "short", "long":
        run = f"memory.{length}"
        samples, peak = (re.findall(pattern, boot.log(run))[0]
                         for pattern in (r"samples +([\d,]+) in", r"peak_kb (\d+)"))
        rows.append([length, samples, boot.tally(run)["bytes"] / 1024, int(peak)])
    table(f"The drainer's peak resident memory on {boot.name}, with its ring of 4,096 KiB",
          ["capture", "samples", "file, KiB", "memory, KiB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boots", nargs="*", default=list(BOOTS), metavar="KERNEL/CHIP",
                        help=f"some of: {' '.join(BOOTS)}")
    parser.add_argument("--again", action="store_true", help="print the last results, and boot nothing")
    options = parser.parse_args()
    boots = [Boot(name.lower()) for name in options.boots]
    for boot in boots:
        if boot.name not in BOOTS:
            parser.error(f"'{boot.name}' is not one of: {' '.join(BOOTS)}")
        if options.again and not boot.out.exists():
            parser.error(f"{boot.name} has not been measured; leave out --again")

    for boot in [] if options.again else boots:
        boot.measure()

    print("\nTHE LAB: counts on an emulated PMU, one CPU, mitigations off. They are not silicon's cycles.")
    for show in show_pmi, show_timer, show_accesses:
        show(boots)
    for part, show in (("switches", show_switches), ("callers", show_callers), ("truth", show_truth),
                       ("rates", show_rates), ("memory", show_memory), ("source", show_source),
                       ("regions", show_regions)):
        if having := [boot for boot in boots if part in BOOTS[boot.name]]:
            show(having)
    conclude()


if __name__ == "__main__":
    main()
