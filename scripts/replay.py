"""Reviews the latest commits of real repositories with no model, and checks every run.

    python3 scripts/replay.py REPO... [--commits N] [--keep-sarif DIR]

A commit fails when vetdiff crashes or hangs, when a review or a dry run names other files than
`git diff` does, or when a finding's line does not exist. Blocking findings and incomplete reviews
are printed for a person to read.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 120


class Failure(Exception):
    pass


def git(repo: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=repo, capture_output=True, check=True).stdout


def review(binary: Path, repo: Path, commit: str, *flags: str) -> dict[str, Any]:
    command = [str(binary), "review", "--commit", commit, "--no-model", "--format", "json", *flags]
    try:
        done = subprocess.run(command, cwd=repo, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"no answer in {TIMEOUT_SECONDS} s") from error
    if done.returncode not in (0, 1, 3) or b"panicked" in done.stderr:
        raise Failure(f"exit code {done.returncode}: {done.stderr.decode(errors='replace')[:300]}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def check(binary: Path, repo: Path, commit: str, sarif: Path | None) -> dict[str, Any]:
    # Renames are compared as their two names, since the pairing is a heuristic on both sides.
    listing = git(repo, "diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", f"{commit}^", commit)
    expected = {name.decode(errors="backslashreplace") for name in listing.split(b"\0") if name}
    report = review(binary, repo, commit, *(["--sarif", str(sarif / f"{commit}.sarif")] if sarif else []))
    for run in (report, review(binary, repo, commit, "--dry-run")):
        files = run["coverage"]["files"]
        named = {file["path"] for file in files} | {file["old_path"] for file in files if "old_path" in file}
        if named != expected:
            raise Failure(f"the files differ from git's: {sorted(named ^ expected)[:5]}")
    for finding in report["findings"]:
        if "removed" in finding:
            continue
        lines = git(repo, "show", f"{commit}:{finding['path']}").count(b"\n") + 1
        if not 1 <= finding["line"] <= finding["end_line"] <= lines:
            raise Failure(f"{finding['path']} has no line {finding['line']}")
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--binary", type=Path, default=Path("target/release/vetdiff"))
    parser.add_argument("--keep-sarif", type=Path, metavar="DIR", help="write each commit's SARIF here")
    arguments = parser.parse_args()
    sarif = arguments.keep_sarif and arguments.keep_sarif.resolve()
    if sarif:
        sarif.mkdir(parents=True, exist_ok=True)

    total: Counter[str] = Counter()
    for repo in arguments.repositories:
        tally: Counter[str] = Counter(commits=0, failed=0, incomplete=0, blocking=0)
        for commit in (
            git(repo, "rev-list", "--min-parents=1", f"--max-count={arguments.commits}", "HEAD").decode().split()
        ):
            tally["commits"] += 1
            try:
                report = check(arguments.binary.resolve(), repo, commit, sarif)
            except Failure as failure:
                tally["failed"] += 1
                print(f"  {commit:.10} FAILED: {failure}")
                continue
            tally["incomplete"] += report["status"] == "incomplete"
            for problem in report["problems"]:
                print(f"  {commit:.10} incomplete: {problem}")
            for finding in report["findings"]:
                if finding["blocking"]:
                    tally["blocking"] += 1
                    print(f"  {commit:.10} {finding['rule']} at {finding['path']!r}:{finding['line']}")
        print(f"{repo.name}: {dict(tally)}", flush=True)
        total.update(tally)
    print(f"in all: {dict(total)}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
