#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What a sample by PEBS costs in the lab, beside the module's. See Documentation/reference/figures.md."""

import re
import sys
from collections import Counter

from common import at_least, at_most, conclude, run_guest, table, verdict
from lab import Boot, instructions, seconds


class Sample:
    """What a source adds to the bare loop, for each sample."""

    def __init__(self, boot: Boot, pair: str, counted_by: str) -> None:
        tally, bare = boot.growth(pair), boot.growth("pebs.bare")
        samples = tally[counted_by]
        log = boot.log(f"{pair}.long.1") + boot.log(f"{pair}.long.2")
        if re.search(r"throttled|ring full|[Ll]ost \d", log):
            sys.exit(f"bench: {boot.name}: {pair} lost samples:\n{log}")

        def tool(counts: Counter[str]) -> int:
            return counts["instructions_u"] - counts["watched_instructions"]

        # The scheduler's tick goes on for as long as the run does.
        ticks = bare["interrupts"] * seconds(tally) / seconds(bare)
        self.per_interrupt = samples / (tally["nmis"] + tally["interrupts"] - ticks)
        # That is too kind if a timer's interrupt is shared with a tick.
        for taken, interrupts in re.findall(r"([\d,]+) samples took ([\d,]+) interrupts", log):
            said = int(taken.replace(",", "")) / int(interrupts.replace(",", ""))
            self.per_interrupt = min(self.per_interrupt, said)
        self.reader = max(0, tool(tally) - tool(bare)) / samples
        self.kernel = (instructions(tally) - instructions(bare)) / samples - self.reader
        self.cycles = (seconds(tally) - seconds(bare)) * 1e9 / samples
        self.stalls = self.cycles - self.kernel - self.reader


def main() -> None:
    boot = Boot("newest/v6")
    if sys.argv[1:] != ["--again"]:
        run_guest(boot.kernel, boot.chip, boot.out, ["pebs"])

    rows: list[list[str | float]] = []
    for suffix, target in ("", "program"), ("-all", "-a"):
        module = Sample(boot, f"pebs.module{suffix}", "pmis")
        pebs = Sample(boot, f"pebs.pebs{suffix}", "assists")
        rows.append([target, "module", module.per_interrupt, module.reader, module.kernel, module.stalls,
                     module.cycles])
        rows.append([target, "pebs", at_least(pebs.per_interrupt, 200, 0), at_most(pebs.reader, 150, 0),
                     pebs.kernel, pebs.stalls,
                     verdict(f"{pebs.cycles:,.0f} (< module)", pebs.cycles < module.cycles)])
    table(f"THE LAB: a sample every 10,000 cycles on {boot.name}. An interrupt stalls for 2,000 cycles,\n"
          "and an assist for 700. The reader's and the kernel's are instructions",
          ["target", "source", "samples an interrupt", "reader", "kernel", "stalls", "all cycles"], rows, 2)
    conclude()


if __name__ == "__main__":
    main()
