"""Times whole processes."""

import os
import resource
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        took = f"{self.seconds * 1000:.1f} ms" if self.seconds < 1 else f"{self.seconds:.2f} s"
        return f"{took}, {self.megabytes:.0f} MB"


@dataclass
class Bench:
    build: Path
    scratch: Path
    real: Path | None
    semgrep_rules: Path | None

    def vetdiff(self, *arguments: str) -> list[str]:
        return [str(self.build / "vetdiff"), *arguments]

    def run(self, command: list[str], folder: Path, stdin: str = "") -> str:
        """Exit code 1 is a finding. Anything above it means that the work was not done."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.scratch)}
        done = subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True, check=False
        )
        if done.returncode not in (0, 1):
            raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def cost(self, command: list[str], folder: Path, runs: int = 5, stdin: str = "") -> Cost:
        """Medians, after one run that warms the caches and gives the peak memory."""
        peak = self.scratch / "peak"
        self.run(["time", "--format=%M", f"--output={peak}", *command], folder, stdin)
        walls, cpus = [], []
        for _ in range(runs):
            cpu, start = children_cpu(), time.perf_counter()
            self.run(command, folder, stdin)
            walls.append(time.perf_counter() - start)
            cpus.append(children_cpu() - cpu)
        megabytes = int(peak.read_text().split()[-1]) / 1024
        return Cost(statistics.median(walls), statistics.median(cpus), megabytes)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(work: str, result: object) -> None:
    print(f"| {work} | {result} |", flush=True)
