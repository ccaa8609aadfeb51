import argparse
import sys
from pathlib import Path

from bench import BUILD, chart, report
from bench.data import FULL_ROWS, Data
from bench.library import Library
from bench.measure import Comparison
from bench.suites import (
    build,
    deletes,
    engines,
    expressions,
    files,
    filters,
    growth,
    job,
    keys,
    lateral,
    layers,
    leaves,
    order,
    pages,
    partial,
    plan,
    probe,
    python,
    refresh,
    row,
    s3,
    scan,
    serve,
    shapes,
    soak,
    spark,
    take,
    text,
    upkeep,
    upsert,
    vectors,
    words,
)

SUITES = {
    "build": build,
    "refresh": refresh,
    "layers": layers,
    "row": row,
    "take": take,
    "pages": pages,
    "probe": probe,
    "leaves": leaves,
    "shapes": shapes,
    "keys": keys,
    "python": python,
    "lateral": lateral,
    "filters": filters,
    "expressions": expressions,
    "order": order,
    "words": words,
    "vectors": vectors,
    "scan": scan,
    "plan": plan,
    "files": files,
    "s3": s3,
    "spark": spark,
    "engines": engines,
    "job": job,
    "text": text,
    "upsert": upsert,
    "partial": partial,
    "deletes": deletes,
    "upkeep": upkeep,
    "growth": growth,
    "serve": serve,
    "soak": soak,
}
FEWEST_ROWS = 10_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description="Runs icepin beside its peers.")
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default all")
    add("--rows", type=int, default=FULL_ROWS, help="of orders; the other tables scale with it")
    add("--data", type=Path, default=Path("build/bench-data"), help="where the tables are kept")
    add("--json", type=Path, default=Path("build/bench.json"), help="where the results are saved")
    add("--chart", type=Path, default=Path("build/bench.svg"), help="where the headlines are drawn")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite '{unknown[0]}'; the choice is {', '.join(SUITES)}")
    if arguments.rows < FEWEST_ROWS:
        parser.error(f"--rows must be at least {FEWEST_ROWS}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    data = Data(arguments.data.resolve(), arguments.rows, BUILD)
    library = Library()
    setting = report.describe_setting(library.version, data.rows)
    results: list[Comparison] = []
    try:
        for name in arguments.suites or SUITES:
            print(f"Running {name}", file=sys.stderr)
            results.extend(SUITES[name].run(library, data))
            report.save(arguments.json, setting, results)  # A run that is killed keeps these.
    finally:
        if results:
            print(report.markdown(setting, results))
            report.save(arguments.json, setting, results)
            arguments.chart.write_text(chart.draw(results))


if __name__ == "__main__":
    main()
