"""Run a benchmark, and write its rows into the manual's tables. Usage: publish.py [--guard] SCRIPT [ARGUMENT]...

A table is known by its header, and a row by its first cell. With --guard, nothing is written and the run fails if a
row's last figure has fallen by more than 10%.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
TOLERANCE = 0.9
TABLE = re.compile(r"^(\|.*\|\n\|[-|]+\|\n)((?:\|.*\|\n)*)", re.M)
Rows = dict[tuple[str, int], str]  # by first cell, and how many rows before had the same


def rows_of(body: str) -> Rows:
    rows, seen = {}, Counter[str]()
    for row in body.splitlines(keepends=True):
        name = row.split("|")[1].strip()
        rows[name, seen[name]] = row
        seen[name] += 1
    return rows


def score(row: str) -> float:
    return float(row.split("|")[-2].replace(",", ""))


def publish(output: str, docs: Path, guard: bool) -> None:
    pages = {path: path.read_text("utf-8") for path in docs.glob("*.md")}
    for header, body in TABLE.findall(output):
        found = [(path, table) for path, text in pages.items() for table in TABLE.finditer(text) if table[1] == header]
        if len(found) != 1:
            sys.exit(f"{len(found)} tables in {docs} have the header {header.splitlines()[0]}")
        ((path, table),), new = found, rows_of(body)
        old = rows_of(table[2])
        for key in sorted(new.keys() & old.keys()) if guard else ():
            if score(new[key]) < TOLERANCE * score(old[key]):
                sys.exit(f"{key[0]} has fallen to {score(new[key]):g}, and {path.name} gives {score(old[key]):g}")
        pages[path] = pages[path].replace(table[0], header + "".join((old | new).values()))
    for path, text in pages.items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guard", action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    run = subprocess.run([sys.executable, *args.command], stdout=subprocess.PIPE, text=True, check=False)
    print(run.stdout)
    if run.returncode:
        sys.exit(run.returncode)
    publish(run.stdout, DOCS, args.guard)
