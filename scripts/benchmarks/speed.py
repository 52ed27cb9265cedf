"""Measure the wall time and peak memory of ngramdb processes, and of the scikit-learn baseline."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from itertools import batched, islice
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from ngramdb import Document, Store
from scripts.datasets.corpora import (
    build_argument_parser,
    load_novel_problem,
    load_novels,
    load_problems,
)

REPEAT_COUNT = 7
ARTICLE_COUNT = 25_000
SECTIONS = ("c50", "blogs", "authors", "novels", "adds", "others")

_NGRAMDB_COMMAND = [Path(sys.executable).with_name("ngramdb")]
_BASELINE_COMMAND = [sys.executable, "-m", "scripts.benchmarks.baseline"]
_ARTICLE_LENGTH = 3000
_ARTICLES_PER_AUTHOR = 50
_METHOD_OPTIONS = [
    *(f"--method {method}" for method in ("masked", "zecevic", "delta", "bayes", "svm")),
    *(f"--method d1 --features {kind}" for kind in ("localmaxs", "conditional", "sequences")),
]

# A child inherits its parent's peak memory, so a small launcher process starts each command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


class Measurement(NamedTuple):
    """The cost of a command. Measurements sort by `seconds`."""

    seconds: float
    peak_megabytes: float
    stdout: str = ""


class Report(NamedTuple):
    measurements: dict[str, Measurement]  # by operation
    disk_megabytes: float


def measure_command(*command: object) -> Measurement:
    arguments = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    process = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True)
    seconds, max_rss = map(float, process.stderr.split())
    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return Measurement(
        seconds=seconds, peak_megabytes=max_rss / units_per_megabyte, stdout=process.stdout
    )


def measure_ngramdb(*arguments: object) -> Measurement:
    return measure_command(*_NGRAMDB_COMMAND, *arguments)


def measure_median(*command: object) -> Measurement:
    return statistics.median_low(measure_command(*command) for _ in range(REPEAT_COUNT))


def combine_measurements(first: Measurement, second: Measurement) -> Measurement:
    """Return the cost of two commands that run in sequence."""
    return Measurement(
        seconds=first.seconds + second.seconds,
        peak_megabytes=max(first.peak_megabytes, second.peak_megabytes),
    )


def write_documents(directory: Path, documents: Iterable[Document]) -> Path:
    """Write `documents` to one subdirectory of `directory` per author, and return `directory`."""
    for index, document in enumerate(documents):
        (directory / document.author).mkdir(parents=True, exist_ok=True)
        (directory / document.author / f"{index:05}.txt").write_text(document.text, "utf-8")
    return directory


def build_articles(corpora: Path) -> list[Document]:
    """Return the novels as articles of 3,000 characters, with a new author for every 50."""
    articles = (
        novel.text[start : start + _ARTICLE_LENGTH]
        for novels in load_novels(corpora).values()
        for novel in novels
        for start in range(0, len(novel.text) - _ARTICLE_LENGTH, _ARTICLE_LENGTH)
    )
    return [
        Document(text, f"author{index // _ARTICLES_PER_AUTHOR:03}")
        for index, text in enumerate(islice(articles, ARTICLE_COUNT))
    ]


def benchmark_queries(
    store_path: Path, known_path: Path, query_path: Path, questioned_directory: Path | None
) -> Report:
    """Build a store from `known_path`, and measure the attribution of one text and of many."""
    addition = measure_ngramdb("add", store_path, known_path)
    first_query = measure_ngramdb("attribute", store_path, query_path)
    disk_megabytes = store_path.stat().st_size / 1e6
    measurements = {
        "first answer": combine_measurements(addition, first_query),
        "attribute one": measure_median(*_NGRAMDB_COMMAND, "attribute", store_path, query_path),
    }
    if questioned_directory:
        measurements["attribute all"] = measure_ngramdb(
            "attribute", store_path, questioned_directory, "--json"
        )
    return Report(measurements=measurements, disk_megabytes=disk_megabytes)


def measure_update(
    store_path: Path, query_paths: Sequence[Path], authors: Iterable[str]
) -> Measurement:
    """Return the median cost of adding one of `query_paths` to an author, and then of a query."""
    return statistics.median_low(
        combine_measurements(
            measure_ngramdb("add", store_path, path, "--author", author),
            measure_ngramdb("attribute", store_path, query_paths[0]),
        )
        for path, author in zip(query_paths[1 : 1 + REPEAT_COUNT], authors, strict=False)
    )


def measure_open_store(store_path: Path, query_paths: Sequence[Path]) -> Measurement:
    """Return the median time of `Store.attribute` in this process. Memory is not measured."""
    durations = []
    with Store(store_path) as store:
        for text in [path.read_text("utf-8") for path in query_paths]:
            start_time = perf_counter()
            store.attribute(text)
            durations.append(perf_counter() - start_time)
    return Measurement(seconds=statistics.median(durations), peak_megabytes=0)


def benchmark_directory(
    store_path: Path,
    known_directory: Path,
    query_paths: Sequence[Path],
    questioned_directory: Path | None = None,
) -> Report:
    """Measure a store of `known_directory`. `query_paths` are articles that it does not contain."""
    report = benchmark_queries(store_path, known_directory, query_paths[0], questioned_directory)
    authors = [path.name for path in sorted(known_directory.iterdir())]
    report.measurements.update(
        {
            "top": measure_median(*_NGRAMDB_COMMAND, "top", store_path, authors[0]),
            "authors": measure_median(*_NGRAMDB_COMMAND, "authors", store_path),
            "--help": measure_median(*_NGRAMDB_COMMAND, "--help"),
            "attribute one, open store": measure_open_store(store_path, query_paths),
            "add one, attribute": measure_update(store_path, query_paths, authors),
        }
    )
    return report


def benchmark_baseline(
    model_path: Path, known_directory: Path, query_path: Path, questioned_directory: Path
) -> Report:
    fit = measure_command(*_BASELINE_COMMAND, "fit", model_path, known_directory)
    predict_command = [*_BASELINE_COMMAND, "predict", model_path]
    query = measure_median(*predict_command, query_path)
    measurements = {
        "first answer": combine_measurements(fit, query),
        "attribute one": query,
        "attribute all": measure_command(*predict_command, questioned_directory),
        "attribute one, open store": query,
        "add one, attribute": combine_measurements(fit, query),
    }
    return Report(measurements=measurements, disk_megabytes=model_path.stat().st_size / 1e6)


def benchmark_blogs(
    work_directory: Path, corpora: Path, query_paths: Sequence[Path], author_per_text: bool
) -> Report:
    """Measure `blogs-5000`. With `author_per_text`, each of its 20,000 texts is an author."""
    [problem] = load_problems(corpora, "blogs-5000")
    rows = [
        {"author": document.name if author_per_text else document.author, "text": document.text}
        for document in problem.known
    ]
    known_path = work_directory / "blogs.jsonl"
    known_path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    questioned_directory = write_documents(work_directory / "excerpts", problem.questioned)
    store_path = work_directory / "blogs.db"
    store_path.unlink(missing_ok=True)
    report = benchmark_queries(store_path, known_path, query_paths[0], questioned_directory)
    authors = [row["author"] for row in rows]
    report.measurements["add one, attribute"] = measure_update(store_path, query_paths, authors)
    return report


def benchmark_single_adds(store_path: Path, documents: Sequence[Document], title: str) -> None:
    """Add `documents` one at a time, and print the time for each fifth of them."""
    durations = []
    with Store(store_path, create=True) as store:
        for batch in batched(documents, len(documents) // 5, strict=False):
            start_time = perf_counter()
            for document in batch:
                store.add(document)
            durations.append(f"{perf_counter() - start_time:.1f}")
    summary = ", ".join(durations)
    print(f"\n{len(documents):,} single adds, {title}: seconds for each fifth: {summary}")


def benchmark_other_commands(work_directory: Path, corpus: Path) -> dict[str, Measurement]:
    """Measure each command once, on a store with a cached fit. The last ones modify the store."""
    store = work_directory / f"{corpus.name}.db"
    store.unlink(missing_ok=True)
    page = work_directory / f"{corpus.name}.html"
    questioned = corpus / "questioned"
    query = min(questioned.glob("*/*"))
    author = query.parent.name
    commands = {
        "add": ["add", store, corpus / "known"],
        "attribute one, first": ["attribute", store, query],
        "attribute one": ["attribute", store, query],
        **{
            f"attribute all, {options}": ["attribute", store, questioned, *options.split()]
            for options in _METHOD_OPTIONS
        },
        "verify all": ["verify", store, author, questioned],
        "explain": ["explain", store, query],
        "rolling": ["rolling", store, query],
        "report, one text": ["report", store, query, "-o", page],
        "report, the store": ["report", store, "-o", page],
        "report --claim": ["report", store, query, "--claim", author, "-o", page],
        "similar, one text": ["similar", store, query],
        "same": ["same", query, max(questioned.glob("*/*")), "--db", store],
        "cluster all": ["cluster", questioned],
        "changes": ["changes", query, "--db", store],
        "top --distinctive": ["top", store, author, "--distinctive"],
        "evaluate": ["evaluate", store],
        "grid": ["grid", store, questioned],
        "compare": ["compare", store, questioned],
        "check": ["check", store],
        "merge": ["merge", work_directory / f"{corpus.name}-merged.db", store],
        "remove an author": ["remove", store, "--author", author],
        "configure --lowercase": ["configure", store, "--lowercase"],
    }
    return {operation: measure_ngramdb(*arguments) for operation, arguments in commands.items()}


def print_report(title: str, report: Report, c50: Report, baseline: Report | None = None) -> None:
    """Print `report`, with its times relative to those of `c50` and of `baseline`."""
    print(f"\n{title:28}  seconds     MB  × c50  baseline s     MB  speedup")
    for operation, measurement in report.measurements.items():
        line = f"{operation:28}{measurement.seconds:9.3f}{measurement.peak_megabytes:7.0f}"
        line += f"{measurement.seconds / c50.measurements[operation].seconds:7.1f}"
        if baseline and (reference := baseline.measurements.get(operation)):
            line += f"{reference.seconds:12.2f}{reference.peak_megabytes:7.0f}"
            line += f"{reference.seconds / measurement.seconds:9.1f}"
        print(line)
    _print_summary("ngramdb", report)
    if baseline:
        _print_summary("baseline", baseline)


def _print_summary(name: str, report: Report) -> None:
    summary = f"{report.disk_megabytes:.0f} MB on disk"
    if measurement := report.measurements.get("attribute all"):
        results = json.loads(measurement.stdout)
        accuracy = statistics.fmean(
            result["closest"] == Path(result["text"]).parent.name for result in results
        )
        summary = f"accuracy {accuracy:.3f}, {summary}"
    print(f"{name}: {summary}", flush=True)


def _print_other_commands(work_directory: Path, corpora: Path) -> None:
    serbian = benchmark_other_commands(work_directory, corpora / "serbian")
    c50 = benchmark_other_commands(work_directory, corpora / "c50")
    print(f"\n{'':52}serbian s     MB    c50 s     MB")
    for operation in serbian:
        cells = (
            f"{measurement.seconds:9.2f}{measurement.peak_megabytes:7.0f}"
            for measurement in (serbian[operation], c50[operation])
        )
        print(f"{operation:52}{''.join(cells)}")


def run_benchmarks(
    corpora: Path, work_directory: Path, sections: Sequence[str], has_baseline: bool
) -> None:
    c50_known = corpora / "c50" / "known"
    c50_questioned = corpora / "c50" / "questioned"
    query_paths = sorted(c50_questioned.glob("*/*"))[::50]
    c50 = benchmark_directory(work_directory / "c50.db", c50_known, query_paths, c50_questioned)

    def run_baseline(known: Path, questioned: Path) -> Report | None:
        if not has_baseline:
            return None
        return benchmark_baseline(work_directory / "baseline", known, query_paths[0], questioned)

    if "c50" in sections:
        print_report("c50", c50, c50, run_baseline(c50_known, c50_questioned))
    if "blogs" in sections:
        for title, author_per_text in ("5,000 authors", False), ("20,000 authors", True):
            report = benchmark_blogs(work_directory, corpora, query_paths, author_per_text)
            print_report(title, report, c50)
    if "authors" in sections:
        known = write_documents(work_directory / "articles", build_articles(corpora))
        report = benchmark_directory(work_directory / "articles.db", known, query_paths)
        print_report(f"{ARTICLE_COUNT:,} articles", report, c50)
    if "novels" in sections:
        problem = load_novel_problem(corpora)
        known = write_documents(work_directory / "novels", problem.known)
        questioned = write_documents(work_directory / "held-out", problem.questioned)
        report = benchmark_directory(work_directory / "novels.db", known, query_paths, questioned)
        print_report("Whole novels", report, c50, run_baseline(known, questioned))
    if "adds" in sections:
        [problem] = load_problems(corpora, "c50")
        benchmark_single_adds(work_directory / "adds.db", problem.known, "50 authors")
        documents = [Document(document.text, "one", document.name) for document in problem.known]
        benchmark_single_adds(work_directory / "one-author.db", documents, "one author")
    if "others" in sections:
        _print_other_commands(work_directory, corpora)


def main() -> None:
    parser = build_argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--no-baseline", action="store_true", help="skip scikit-learn")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as work_directory:
        run_benchmarks(
            arguments.corpora, Path(work_directory), arguments.only, not arguments.no_baseline
        )


if __name__ == "__main__":
    main()
