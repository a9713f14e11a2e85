"""The rows with no model."""

import shutil
from collections.abc import Callable
from pathlib import Path

from .inputs import COMMON, application, module, path_of, repository
from .measure import Bench, Cost, row


def small_change(bench: Bench) -> None:
    edited = {path_of(number): module(number, handlers=11, flawed=1) for number in range(0, 5000, 1000)}
    for size in (5_000, 100_000):
        repo = repository(bench.scratch / str(size), [application(size), edited, {"README.md": "Words.\n"}])
        ours = bench.cost(bench.vetdiff("review", "--commit", "HEAD~1"), repo, runs=21)
        row(f"A 5-file change in {size:,} files", ours)
        if size > 5_000:
            continue
        if bench.semgrep_rules and shutil.which("semgrep"):
            bench.run(["git", "checkout", "-q", "HEAD", "--", *edited], repo)
            quiet = ["--metrics=off", "--disable-version-check", "--quiet"]
            theirs = bench.cost(["semgrep", "scan", *quiet, f"--config={bench.semgrep_rules}", *edited], repo, runs=3)
            row("Semgrep CE on those 5 files", f"{theirs}: {theirs.seconds / ours.seconds:.0f} times as long")
        ours = bench.cost(bench.vetdiff("review", "--commit", "HEAD"), repo, runs=51)
        git = bench.cost(["git", "diff", "--stat", "HEAD~1", "HEAD"], repo, runs=51)
        row("A change with no code in it", f"{ours}: {ours.seconds / git.seconds:.1f} times `git diff --stat`")


def whole_tree(bench: Bench) -> None:
    if not bench.real:
        return
    parse = [str(bench.build / "examples" / "parse_only"), "."]
    lines = int(bench.run(parse, bench.real))
    floor = bench.cost(parse, bench.real, runs=3)
    ours = bench.cost(bench.vetdiff("review", "--all", "--on-incomplete", "warn"), bench.real, runs=3)
    ratio, cores = ours.seconds / floor.seconds, ours.cpu_seconds / ours.seconds
    row(f"`--all` on {lines:,} lines of real code", f"{ours}: {ratio:.1f} times parsing alone, {cores:.1f} cores busy")


def scaling(bench: Bench) -> None:
    def review(folder: Path, files: dict[str, str]) -> Cost:
        return bench.cost(bench.vetdiff("review", "--commit", "HEAD"), repository(folder, [COMMON, files]))

    def push(folder: Path, commits: int) -> Cost:
        repo = repository(folder, [COMMON, *({path_of(number): module(number)} for number in range(commits))])
        first, last = bench.run(["git", "rev-parse", f"HEAD~{commits}", "HEAD"], repo).split()
        refs = f"refs/heads/main {last} refs/heads/main {first}\n"
        return bench.cost(bench.vetdiff("hook", "pre-push", "origin", "url"), repo, stdin=refs)

    dimensions: dict[str, tuple[int, Callable[[Path, int], Cost]]] = {
        "files": (200, lambda folder, count: review(folder, application(count))),
        "lines in one file": (5_000, lambda folder, count: review(folder, {"a.py": module(0, count // 10)})),
        "findings in one file": (300, lambda folder, count: review(folder, {"a.py": module(0, count, count)})),
        "pushed commits": (100, push),
    }
    for name, (count, measure) in dimensions.items():
        small, large = (measure(bench.scratch / f"{name}-{size}", size) for size in (count, 10 * count))
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        row(
            f"{count:,} to {10 * count:,} {name}", f"{time:.1f} times the time, {memory:.1f} times the memory ({large})"
        )
