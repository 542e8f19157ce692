"""Repeat each world of some tables under many seeds, and print how often each answer came."""

import argparse

import numpy as np
import polars as pl


def rates(case, studies):
    rows = [case(np.random.default_rng(study)) for study in range(studies)]
    frame = pl.DataFrame([{key: float(value) for key, value in row.items()} for row in rows])
    return frame.fill_nan(None).mean().row(0, named=True)


def print_table(title, cases, studies):
    for number, (name, case) in enumerate(cases.items()):
        found = rates(case, studies)
        if not number:
            print(f"\n| {title} | {' | '.join(found)} |\n|{' --- |' * (len(found) + 1)}")
        cells = ["" if rate is None else f"{rate:.1%}" for rate in found.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(tables, description, studies=400):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", help=", ".join(tables))
    parser.add_argument("--studies", type=int, default=studies)
    given = parser.parse_args()
    for title in given.tables or tables:
        print_table(title, tables[title], given.studies)
