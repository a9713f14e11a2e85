"""The rows with a model. A stand-in on loopback concludes every conversation after one second."""

import json
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .inputs import COMMON, application, module, path_of, repository
from .measure import Bench, row

REPLY_SECONDS = 1.0
FINISH = {"id": "1", "type": "function", "function": {"name": "finish", "arguments": '{"summary": "Done."}'}}


class SlowModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(REPLY_SECONDS)
        message = {"role": "assistant", "content": None, "tool_calls": [FINISH]}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def slow_model() -> Iterator[list[str]]:
    """Gives the flags that name it."""
    with Server(("127.0.0.1", 0), SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield ["--model", "slow", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
        server.shutdown()


def waiting(bench: Bench) -> None:
    long_files = [{path_of(number): module(number, handlers=50) for number in range(a, b)} for a, b in ((0, 1), (1, 9))]
    repo = repository(bench.scratch / "long", [COMMON, *long_files])
    with slow_model() as model:
        review = bench.vetdiff("review", *model, "--no-memory", "--jobs", "8", "--format", "json", "--commit")
        requests = [
            json.loads(bench.run([*review, commit], repo))["usage"]["requests"] for commit in ("HEAD~1", "HEAD")
        ]
        one, eight = (bench.cost([*review, commit], repo, runs=3) for commit in ("HEAD~1", "HEAD"))
        share = 1 - requests[0] * REPLY_SECONDS / one.seconds
        row("vetdiff's own share of a one-request review, at 1 s a request", f"{share:.1%}")
        row(f"{requests[1]} conversations with `--jobs 8`", f"{eight.seconds / one.seconds:.2f} times as long as one")

        edits = {path_of(number): module(number, handlers=11) for number in range(40)}
        repo = repository(bench.scratch / "forty", [application(200), edits])
        remembered = bench.cost(bench.vetdiff("review", "--commit", "HEAD", "--jobs", "8", *model), repo, runs=21)
    alone = bench.cost(bench.vetdiff("review", "--commit", "HEAD", "--no-model"), repo, runs=21)
    row("A remembered 40-file review", f"{remembered}: {remembered.seconds / alone.seconds:.1f} times `--no-model`")


def tokens(bench: Bench) -> None:
    if not bench.real:
        return
    sizes = {"1 to 20": range(1, 21), "21 to 200": range(21, 201), "over 200": range(201, 10**9)}
    costs: dict[str, list[float]] = {name: [] for name in sizes}
    for commit in bench.run(["git", "rev-list", "--no-merges", "--max-count=200", "HEAD"], bench.real).split():
        plan = json.loads(
            bench.run(bench.vetdiff("review", "--commit", commit, "--dry-run", "--format", "json"), bench.real)
        )
        lines = sum(file["changed_lines"] for file in plan["coverage"]["files"] if file["status"] != "skipped")
        for name, size in sizes.items():
            if lines in size:
                costs[name].append(plan["prompt_tokens"] / lines)
    for name, each in costs.items():
        if each:
            result = f"{statistics.median(each):.0f} (median of {len(each)} commits)"
            row(f"Prompt tokens per changed line, commits of {name} lines", result)
