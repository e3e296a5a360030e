"""Sends `cairn serve` a burst of webhook deliveries, and one of Slack clicks, and times them.

Needs `make tools` and `cargo build --release --package cairn`. Every delivery names another pull
request, and every click is on a waiting plan by a user who may not approve it. So each one leaves
a trace of its own, and a burst counts only if all of them do.
"""

import argparse
import hashlib
import hmac
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from compare import CAIRN, ENVIRONMENT

SIGNING_SECRET = "bench-signing-secret"
MEMBER = "U000000001"
DEFINITIONS = """
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: waiting}
spec: {type: OPENTOFU}
---
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: tracked}
spec: {type: OPENTOFU, git: {url: "REMOTE", folder: elsewhere}}
"""

Request = tuple[str, bytes, dict[str, str]]


class Slack(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    calls: list[str] = []  # noqa: RUF012

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.calls.append(self.path)
        answer = b'{"ok": true, "team": "Bench", "channel": "C1", "ts": "1"}'
        self.send_response(200)
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_: object) -> None:
        pass


def signed(secret: str, content: bytes) -> str:
    return hmac.new(secret.encode(), content, hashlib.sha256).hexdigest()


def delivery(secret: str, remote: str, number: int) -> Request:
    # Real payloads are about this large.
    event = {"action": "opened", "number": number, "repository": {"clone_url": remote}}
    body = json.dumps(event | {"pull_request": {"body": "x" * 25_000}}).encode()
    signature = f"sha256={signed(secret, body)}"
    return (
        "/webhooks/github",
        body,
        {"x-github-event": "pull_request", "x-hub-signature-256": signature},
    )


def click(run: dict[str, Any], number: int) -> Request:
    value = json.dumps({"do": "approve", "run": run["id"], "digest": run["rounds"][0]["digest"]})
    who = {"user": {"id": MEMBER}, "channel": {"id": "C1"}, "trigger_id": number}
    payload = who | {"type": "block_actions", "actions": [{"value": value}]}
    body, now = urlencode({"payload": json.dumps(payload)}).encode(), str(int(time.time()))
    signature = signed(SIGNING_SECRET, f"v0:{now}:".encode() + body)
    return (
        "/slack/actions",
        body,
        {"x-slack-request-timestamp": now, "x-slack-signature": f"v0={signature}"},
    )


def burst(
    name: str, address: str, requests: list[Request], senders: int, traces: Callable[[], int]
) -> None:
    def send(share: list[Request]) -> list[float]:
        connection, times = HTTPConnection(address), []
        for path, body, headers in share:
            started = time.perf_counter()
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            answer = response.read()
            times.append((time.perf_counter() - started) * 1000)
            if response.status >= 300:
                sys.exit(f"{name}: {response.status} {answer!r}")
        return times

    started = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        shares = pool.map(send, (requests[at::senders] for at in range(senders)))
        times = [it for share in shares for it in share]
    answered = time.perf_counter() - started
    while traces() < len(requests):
        if time.perf_counter() - started > 120:
            sys.exit(f"{name}: only {traces()} of {len(requests)} were handled.")
        time.sleep(0.05)
    cuts = statistics.quantiles(times, n=100)
    print(
        f"{name}: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, slowest {max(times):.1f} ms; "
        f"all answered in {answered:.1f} s and handled in {time.perf_counter() - started:.1f} s"
    )


def measure(folder: Path, slack: str, count: int, senders: int) -> None:
    environment = ENVIRONMENT | {"HOME": str(folder)}

    def cairn(arguments: str, text: str = "") -> dict[str, Any]:
        command = [CAIRN, "--json", *arguments.split()]
        done = subprocess.run(
            command, cwd=folder, env=environment, input=text, capture_output=True, text=True
        )
        if done.returncode not in (0, 3):
            sys.exit(f"{command} failed:\n{done.stderr}")
        return dict(json.loads(done.stdout))

    remote = f"{slack}/team/infra.git"
    (folder / "main.tf").write_text('resource "terraform_data" "only" {}\n')
    (folder / "cairn.yaml").write_text(DEFINITIONS.replace("REMOTE", remote))
    [run] = cairn("apply waiting")["runs"]
    cairn("user add bystander")
    cairn(f"user link bystander slack:{MEMBER}")
    cairn(f"connect slack --channel C1 --api-url {slack} --no-wait", f"token\n{SIGNING_SECRET}\n")
    secret, log = cairn("webhook")["secret"], folder / ".cairn/serve.log"
    serve = [CAIRN, "serve", "--listen", "127.0.0.1:0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            serve, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors
        ) as server,
    ):
        try:
            assert server.stdout
            address = server.stdout.readline().decode().strip().rpartition("/")[2]
            deliveries = [delivery(secret, remote, number) for number in range(count)]
            burst(
                "Webhook",
                address,
                deliveries,
                senders,
                lambda: log.read_text().count("isn't connected"),
            )
            clicks = [click(run, number) for number in range(count)]
            burst(
                "Slack", address, clicks, senders, lambda: Slack.calls.count("/chat.postEphemeral")
            )
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--senders", type=int, default=16, help="requests in flight")
    arguments = parser.parse_args()
    ThreadingHTTPServer.request_queue_size = 128
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Slack) as slack,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=slack.serve_forever, daemon=True).start()
        measure(
            Path(folder),
            f"http://127.0.0.1:{slack.server_port}",
            arguments.count,
            arguments.senders,
        )


if __name__ == "__main__":
    main()
