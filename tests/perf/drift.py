"""How often a check notices a simulated judge's drift, how often it is wrong, and how many calls it takes.

python -m tests.perf.drift [--judges 100] [--checks 10] [--only TEXT]
"""

import argparse

from tests.support.drifting import JUDGES, SHIFTS, false_alarms, noticed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judges", type=int, default=100, help="how many references are drawn for each row")
    parser.add_argument("--checks", type=int, default=10, help="how many checks of a steady judge each reference gets")
    parser.add_argument("--only", default="", help="a part of the names of the rows to make")
    options = parser.parse_args()

    print(f"| Judge | False alarms | Calls a check | {' | '.join(SHIFTS)} |")
    for name, judge in JUDGES.items():
        if options.only not in name:
            continue
        share, calls = false_alarms(judge, options.judges, options.checks)
        found = [f"{noticed(judge, shift, options.judges):.0%}" for shift in SHIFTS.values()]
        print(f"| {name} | {share:.2%} | {calls:.0f} | {' | '.join(found)} |", flush=True)


if __name__ == "__main__":
    main()
