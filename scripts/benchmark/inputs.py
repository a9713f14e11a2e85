"""Generated repositories: a web application of any size."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

Files = dict[str, str]

HEADER = """\
import sqlite3

from flask import Blueprint, abort, jsonify, request

from app.common import normalise

routes = Blueprint("part{name}", __name__)
"""

HANDLER = """

@routes.route("/items/{name}")
def show_{name}():
    owner = normalise(request.args.get("owner", ""))
    if not owner:
        abort(400)
    with sqlite3.connect("app.db") as db:
        rows = db.execute({query}).fetchall()
    return jsonify([{{"id": row[0], "title": row[1]}} for row in rows])
"""
BOUND = '"SELECT id, title FROM items WHERE owner = ?", (owner,)'
SPLICED = "f\"SELECT id, title FROM items WHERE owner = '{owner}'\""
COMMON: Files = {"app/common.py": "def normalise(text):\n    return text.strip().lower()\n"}


def path_of(number: int) -> str:
    return f"app/area{number // 2500}/group{number // 50 % 50}/views{number}.py"


def module(number: int, handlers: int = 10, flawed: int = 0) -> str:
    """Ten lines a handler. The last `flawed` of them splice input into SQL."""
    queries = [BOUND] * (handlers - flawed) + [SPLICED] * flawed
    body = (HANDLER.format(name=f"{number}_{index}", query=query) for index, query in enumerate(queries))
    return HEADER.format(name=number) + "".join(body)


def application(files: int) -> Files:
    return COMMON | {path_of(number): module(number) for number in range(files)}


def repository(folder: Path, commits: Iterable[Files]) -> Path:
    """One commit for each set of files, on main, with nothing checked out."""

    def data(text: str) -> bytes:
        return b"data %d\n%s\n" % (len(text.encode()), text.encode())

    stream = []
    for files in commits:
        stream.append(b"commit refs/heads/main\ncommitter Bench <bench@example.com> 0 +0000\n" + data("Step"))
        stream.extend(f"M 100644 inline {path}\n".encode() + data(text) for path, text in files.items())
    subprocess.run(["git", "init", "-q", "-b", "main", str(folder)], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=b"".join(stream), check=True)
    return folder
