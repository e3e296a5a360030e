"""Measures how fast each Lambda function starts, and how much memory it holds when idle.

Usage: function_start.py [PATTERN], where {} in PATTERN stands for a function's name. The default
is what `sam build` leaves. One loopback server plays Lambda's runtime API and every AWS service.
"""

import queue
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 20
SAMPLES = {
    "api": "list-runs",
    "approval": "click",
    "dispatcher": "timer",
    "harvester": "reported",
    "notifier": "pull",
    "scheduler": "pushed",
    "webhook": "github-push",
}
# The settings whose values don't matter here.
ANY_VALUE = (
    "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_LAMBDA_FUNCTION_NAME AWS_LAMBDA_FUNCTION_VERSION "
    "CAIRN_BUCKET CAIRN_ECS_CLUSTER CAIRN_HARVESTER_QUEUE CAIRN_ORGANIZATION CAIRN_PROJECT "
    "CAIRN_SCHEDULER_QUEUE CAIRN_SECRET_PREFIX CAIRN_SECURITY_GROUPS CAIRN_SIGNING_KEY "
    "CAIRN_SOURCES_QUEUE CAIRN_SUBNETS CAIRN_TABLE CAIRN_TASK_DEFINITION CAIRN_URL "
    "CAIRN_ALARM_TOPIC CAIRN_NOTIFIER_QUEUE"
)


class Platform(ThreadingHTTPServer):
    """Delivers one event, and notes each time that the function asks for one."""

    def __init__(self, event: bytes) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.events = [event]
        self.asked_at: queue.Queue[float] = queue.Queue()
        self.answered = False
        self.finished = threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: Platform

    def do_GET(self) -> None:
        self.server.asked_at.put(time.perf_counter())
        if self.server.events:
            self.reply(self.server.events.pop())
        else:
            self.server.finished.wait()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.server.answered |= self.path.endswith("/response")
        # To every service but Secrets Manager, this is an empty answer.
        self.reply(b'{"SecretString": "sample-secret"}')

    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.send_header("lambda-runtime-aws-request-id", "sample")
        self.send_header("lambda-runtime-deadline-ms", str(int(time.time() + 30) * 1000))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def measure(binary: Path, event: bytes) -> tuple[float, float, float]:
    """Returns milliseconds to start, milliseconds for the first event, and MB held after it."""
    platform = Platform(event)
    threading.Thread(target=platform.serve_forever, args=[0.01]).start()
    address = f"127.0.0.1:{platform.server_port}"
    environment = dict.fromkeys(ANY_VALUE.split(), "any") | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
        "AWS_LAMBDA_RUNTIME_API": address,
        "AWS_REGION": "us-east-1",
        "CAIRN_ASSIGN_PUBLIC_IP": "true",
        "CAIRN_MAX_TASKS": "4",
    }
    try:
        started = time.perf_counter()
        with subprocess.Popen([binary], env=environment, stdout=subprocess.DEVNULL) as function:
            try:
                ready, idle = (platform.asked_at.get(timeout=30) for _ in range(2))
                status = Path(f"/proc/{function.pid}/status").read_text()
            finally:
                function.kill()
    finally:
        platform.finished.set()
        platform.shutdown()
        platform.server_close()
    if not platform.answered:
        sys.exit(f"{binary} failed its sample event.")
    kilobytes = int(status.partition("VmRSS:")[2].split()[0])
    return (ready - started) * 1000, (idle - ready) * 1000, kilobytes / 1000


def main(pattern: str = str(ROOT / "target/lambda/cairn-{}/bootstrap")) -> None:
    print(f"Medians of {REPEATS} starts.\n")
    print("| Function | Start, ms | First event, ms | Idle memory, MB |\n|---|---|---|---|")
    for name, sample in SAMPLES.items():
        event = (ROOT / "events" / f"{name}-{sample}.json").read_bytes()
        results = [measure(Path(pattern.format(name)), event) for _ in range(REPEATS)]
        medians = (f"{statistics.median(column):.1f}" for column in zip(*results, strict=True))
        print(f"| {name} | {' | '.join(medians)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
