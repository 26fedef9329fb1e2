# SPDX-License-Identifier: GPL-2.0
"""Hold the manual's options against the tool's, and print each difference.

usage: options.py table PAGE      the tables of PAGE list all options, and no others
       options.py uses FILE...    the command lines in each FILE use only options that exist
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
ARGP_OWN = {"--HANG", "--program-name"}
WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^\s'"])+""")


def accepted() -> dict[str, dict[str, bool]]:
    """For each command and option, whether it takes a value."""
    commands: dict[str, dict[str, bool]] = defaultdict(dict)
    listing = subprocess.check_output([TOP / "scripts/options", "pmusamp"], text=True)
    for command, option, *value in map(str.split, listing.splitlines()):
        commands[command][option] = bool(value)
    # The help leaves hidden options out, but getopt names all that an empty name could stand for.
    for command, options in commands.items():
        refusal = subprocess.run(["pmusamp", command, "--=x"], capture_output=True, text=True, check=False)
        for option in set(re.findall(r"'(--[\w-]+)'", refusal.stderr)) - ARGP_OWN:
            options.setdefault(option, False)
    return dict(commands)


def check_table(page: str) -> Iterator[str]:
    """A table's options belong to the commands that its heading names, or else to all."""
    tool = accepted()
    real = {(command, *option) for command in tool for option in tool[command].items()}
    documented = set()
    commands: list[str] = []
    for line in Path(page).read_text("utf-8").splitlines():
        if line.startswith("#"):
            commands = re.findall(r"`(\w+)`", line) or list(tool)
        elif line.startswith("| `-"):
            spellings = [text.split() for text in re.findall(r"`(.*?)`", line.split(" | ")[0])]
            documented |= {(command, words[0], len(spellings[-1]) > 1)
                           for command in commands for words in spellings}
    for verdict, entries in ("lacks", real - documented), ("makes up", documented - real):
        for command, option, value in sorted(entries):
            yield f"{page} {verdict} {command} {option}{' VALUE' * value}"


def wrong_options(options: dict[str, bool], text: str) -> Iterator[str]:
    words = iter(WORD.findall(text))
    for word in words:
        if word == "--" or re.match(r"[|;&#<>]|\\\||2>", word):
            return
        if word.startswith("--"):
            name, joined, _ = word.partition("=")
            if name not in options:
                yield name
            elif options[name] and not joined:
                next(words, None)
        elif word.startswith("-"):
            for at, letter in enumerate(word[1:], 2):
                if "-" + letter not in options:
                    yield "-" + letter
                elif options["-" + letter]:
                    if at == len(word):
                        next(words, None)
                    break
        elif "--no-inherit" in options:
            return  # the rest is the measured program's


def code_in(text: str) -> Iterator[str]:
    fenced = False
    for line in text.replace("\\\n", " ").splitlines():
        fenced ^= line.startswith("```")
        yield from [line] if fenced or line.startswith(("  ", "\t")) and "`" not in line else (
            "`" + span for span in re.findall(r"`(.*?)`", line))


def check_uses(files: list[str]) -> Iterator[str]:
    tool = accepted()
    # In running text, `record -g` stands for `pmusamp record -g`.
    call = re.compile(rf"(?:(?<![\w.-])pmusamp +|^`)({'|'.join(tool)})(?= )")
    for file in files:
        for code in code_in(Path(file).read_text("utf-8")):
            for match in call.finditer(code):
                for option in wrong_options(tool[match[1]], code[match.end():]):
                    yield f"{file}: {match[1]} has no option {option}"


if __name__ == "__main__":
    faults = list(check_table(sys.argv[2]) if sys.argv[1] == "table" else check_uses(sys.argv[2:]))
    sys.exit("\n".join(faults) or None)
