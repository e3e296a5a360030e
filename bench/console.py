"""Times every page of the console under `cairn serve`, on a large installation.

Needs `make tools` and `cargo build --release --package cairn`. Two roots are really run, one to its
end and one until it waits. Their records are then copied to 1,000 targets and 10,000 runs, and one
run is given a 10,000-resource plan, a 1,000-resource state and a 100 MB log. A time counts only if
the page shows what it should.
"""

import argparse
import hashlib
import json
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from compare import CAIRN, ENVIRONMENT

TARGETS, ROLLOUTS, PLANNED, IN_STATE = 1000, 10, 10_000, 1000
LOG_CHUNKS, CHUNK_BYTES = 400, 256 * 1024
# In the newest rollout, every fifth run waits, with one of four plans.
WAITING_EVERY, DISTINCT_PLANS = 5, 4
DONE, WAITING = "done-model", "waiting-model"


def rollout_id(number: int) -> str:
    return f"z{number:013}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Estate:
    """A data folder, written to directly."""

    def __init__(self, database: sqlite3.Connection, blobs: Path) -> None:
        self.database, self.blobs = database, blobs

    def get(self, partition: str, sort: str) -> str:
        query = "SELECT body FROM items WHERE partition = ? AND sort = ?"
        return str(self.database.execute(query, (partition, sort)).fetchone()[0])

    def put(self, partition: str, sort: str, body: str) -> None:
        insert = "INSERT OR REPLACE INTO items VALUES (?, ?, 1, ?, NULL)"
        self.database.execute(insert, (partition, sort, body))

    def write(self, key: str, text: str) -> None:
        (self.blobs / key).parent.mkdir(parents=True, exist_ok=True)
        (self.blobs / key).write_text(text)

    def add_run(self, run: str, name: str, model: str) -> None:
        original = json.loads(self.get("latest", model))["run"]

        def copy(partition: str, sort: str) -> str:
            return self.get(partition, sort).replace(original, run).replace(model, name)

        record, stack = json.loads(copy("run", original)), json.loads(copy("stack", model))
        index = int(run.partition("-")[2])
        record["rounds"][0]["shown"] = digest(str(index % DISTINCT_PLANS))
        stack["stack"]["permissions"]["labels"] = {"team": f"t{index % 20}"}
        self.put("run", run, json.dumps(record))
        self.put("stack", name, json.dumps(stack))
        self.put(f"history {name}", run, json.dumps(name))
        for partition in ("target", "latest"):
            self.put(partition, name, copy(partition, model))
        at = record["created_at"]
        entry = {"at": at, "actor": "reviewer", "action": "run.approve", "subject": name}
        self.put("audit", f"{at} {run}", json.dumps(entry | {"detail": f"run {run}"}))
        if model == WAITING:
            self.write(f"runs/{run}/plan-1.json", plan(5))

    def add_rollout(self, number: int) -> None:
        original = json.loads(self.get("latest", DONE))["run"].partition("-")[0]
        rollout = json.loads(self.get("rollout", original))
        document = self.blobs / f"documents/{rollout['progress']['resolved']}.json"
        [member], members = json.loads(document.read_text())["members"], []
        for index in range(TARGETS):
            name, waits = f"app-{index:04}", number == ROLLOUTS and index % WAITING_EVERY == 4
            self.add_run(f"{rollout_id(number)}-{index}", name, WAITING if waits else DONE)
            upstream = index // 50 * WAITING_EVERY
            members.append(member | {"target": name, "after": [upstream] if index else []})
        graph = json.dumps({"members": members})
        self.write(f"documents/{digest(graph)}.json", graph)
        rollout |= {"id": rollout_id(number), "progress": {"resolved": digest(graph)}}
        self.put("rollout", rollout_id(number), json.dumps(rollout))

    def enlarge(self, run: str) -> None:
        self.write(f"runs/{run}/plan-1.json", plan(PLANNED))
        line = "\x1b[1mmodule.m1.aws_instance.web:\x1b[0m Still creating... [10s] <id>\n"
        for chunk in range(LOG_CHUNKS):
            self.write(f"runs/{run}/log-1-{chunk:06}.txt", line * (CHUNK_BYTES // len(line)))
        original = json.loads(self.get("latest", DONE))["run"]
        report = json.loads((self.blobs / f"reports/{original}_1.json").read_text())
        report["inventory"]["resources"] = [
            {"address": address(at), "type": "aws_instance", "depends_on": [address(at // 3)]}
            for at in range(IN_STATE)
        ]
        self.write(f"reports/{run}_1.json", json.dumps(report))


def address(index: int) -> str:
    return f"module.m{index // 50}.aws_instance.r{index}"


def plan(size: int) -> str:
    values = {"before": {"value": "t3.small"}, "after": {"value": "t3.large"}}
    attributes = [values | {"path": f"field_{at}", "forces_replacement": False} for at in range(5)]
    change = {"action": "update", "moved_from": None, "imported": False, "attributes": attributes}
    resources = [change | {"address": address(at)} for at in range(size)]
    return json.dumps({"resources": resources}, separators=(",", ":"))


def pages() -> list[tuple[str, str, str]]:
    """Each page's name, its address, and text that it must have."""
    newest = rollout_id(ROLLOUTS)
    large, target = f"/runs/{newest}-0", "/target?name=app-0000"
    return [
        ("Overview", "/", "of 1,002"),
        ("Overview, searched", "/?q=app-07&label=team%3Dt4&show=waiting", "app-0784"),
        ("Runs", "/runs", "Older"),
        ("Rollout of 1,000 runs", f"/rollouts/{newest}", "Approve all 50"),
        ("Run", f"/runs/{newest}-4", "t3.large"),
        ("Run with the large plan and log", large, "1\N{EN DASH}100 of 10,000"),
        ("The same, last page", f"{large}?from=9900", "10,000 of 10,000"),
        ("Log, start", f"{large}/log", "Later"),
        ("Log, middle", f"{large}/log?chunk=200", "Earlier"),
        ("Target, outputs", target, "answer"),
        ("Target, diagram", f"{target}&tab=resources", "1,000 resources"),
        ("Target, history", f"{target}&tab=history", f"{rollout_id(1)}-0"),
        ("Target, state versions", f"/target?name={DONE}&tab=state", "Version 1"),
        ("Audit log", "/audit", "Older"),
        ("Audit log, searched", "/audit?q=app-0999", "app-0999</td>"),
        ("Tokens", "/tokens", "this session"),
    ]


def time_pages(link: str, requests: int) -> None:
    url = urlsplit(link)
    connection = HTTPConnection(url.netloc)
    connection.request("GET", f"{url.path}?{url.query}")
    with connection.getresponse() as entry:
        headers = {"cookie": entry.headers["set-cookie"].partition(";")[0]}

    def time_page(path: str, expected: str) -> tuple[list[float], int]:
        """The percentiles in milliseconds, and the size."""
        times = []
        for _ in range(requests):
            started = time.perf_counter()
            connection.request("GET", path, headers=headers)
            body = connection.getresponse().read()
            times.append((time.perf_counter() - started) * 1000)
            if expected not in body.decode():
                sys.exit(f"{path} lacks {expected!r}:\n{body.decode()[-2000:]}")
        return statistics.quantiles(times, n=100), len(body)

    # A server's first few dozen large pages are its slowest, so both passes are reported.
    first = {name: time_page(path, expected)[0] for name, path, expected in pages()}
    print("| Page | p95, first pass | p95, second | p50, second | Size |\n|---|---|---|---|---|")
    for name, path, expected in pages():
        cuts, size = time_page(path, expected)
        times = " | ".join(f"{it:.1f} ms" for it in (first[name][94], cuts[94], cuts[49]))
        print(f"| {name} | {times} | {size // 1000} KB |")


def measure(folder: Path, requests: int) -> None:
    environment = ENVIRONMENT | {"HOME": str(folder)}
    root = 'resource "terraform_data" "only" {}\noutput "answer" { value = 42 }\n'
    for name in (DONE, WAITING):
        (folder / name).mkdir()
        (folder / name / "main.tf").write_text(root)
    for arguments, status in (([DONE, "--yes"], 0), ([WAITING], 3)):
        command = [CAIRN, "apply", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True)
        if done.returncode != status:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
    serve = [CAIRN, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        serve, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as server:
        try:
            assert server.stderr
            links = (re.search(r"http\S+code=\w+", line.decode()) for line in server.stderr)
            link = next(filter(None, links))[0]
            # Only now, since a server that starts removes the stacks that its folder lacks.
            with closing(sqlite3.connect(folder / ".cairn/cairn.db")) as database, database:
                estate = Estate(database, folder / ".cairn/blobs")
                estate.enlarge(f"{rollout_id(ROLLOUTS)}-0")
                for number in range(1, ROLLOUTS + 1):
                    estate.add_rollout(number)
            time_pages(link, requests)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200, help="for each page")
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args().requests)


if __name__ == "__main__":
    main()
