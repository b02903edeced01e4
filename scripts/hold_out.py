"""Splits validation rows off a CSV file, so that a recipe can be chosen without the test data."""

import argparse
import csv
from pathlib import Path


def write_rows(file: Path, header: list[str], rows: list[list[str]]) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a CSV file with a header")
    parser.add_argument("folder", type=Path, help="gets validation.csv, with every tenth row, and train.csv")
    arguments = parser.parse_args()

    with arguments.source.open(newline="", encoding="utf-8-sig") as stream:
        header, *rows = csv.reader(stream)
    if arguments.source.resolve().parent == arguments.folder.resolve():
        parser.error("the folder must not be the source's own")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    write_rows(arguments.folder / "validation.csv", header, rows[9::10])
    write_rows(arguments.folder / "train.csv", header, [row for i, row in enumerate(rows) if i % 10 != 9])


if __name__ == "__main__":
    main()
