"""An Ansible callback that tells Cairn what a playbook changed, or in check mode would change."""

# Ansible passes objects whose classes differ between its releases.
# ruff: noqa: ANN401

import difflib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase  # type: ignore[import-not-found]


def lines(side: object) -> list[str]:
    text = (
        side if isinstance(side, str) else json.dumps(side, indent=1, default=str, sort_keys=True)
    )
    return text.splitlines() if side else []


def hunks(diff: dict[str, Any]) -> Iterator[dict[str, str]]:
    before, after = lines(diff.get("before")), lines(diff.get("after"))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if tag != "equal":
            yield {
                "path": f"line {new_start + 1}",
                "before": "\n".join(before[start:end]),
                "after": "\n".join(after[new_start:new_end]),
            }
    if diff.get("prepared"):
        yield {"path": "diff", "before": "", "after": str(diff["prepared"])}


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "cairn_report"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        self.changes: list[dict[str, Any]] = []
        self.skipped = 0
        self.has_secret_outputs = False

    def v2_runner_on_ok(self, result: Any) -> None:
        task, outcome = result._task, result._result
        self.has_secret_outputs |= task.action.endswith("set_stats") and bool(task.no_log)
        if not outcome.get("changed"):
            return
        items = [it for it in outcome.get("results") or [outcome] if isinstance(it, dict)]
        found = [it.get("diff") for it in items if it.get("changed") and task.diff is not False]
        diffs = [
            it
            for diff in found
            for it in (diff if isinstance(diff, list) else [diff])
            if isinstance(it, dict)
        ]
        self.changes.append(
            {
                "host": result._host.get_name(),
                "task": task.get_name(),
                "hunks": [hunk for diff in diffs for hunk in hunks(diff)],
            }
        )

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.skipped += 1

    v2_runner_item_on_skipped = v2_runner_on_skipped

    def v2_playbook_on_stats(self, stats: Any) -> None:
        custom = dict(stats.custom)
        report = {
            "changes": self.changes,
            "skipped": self.skipped,
            "hosts": {host: stats.summarize(host) for host in stats.processed},
            "outputs": custom.pop("_run", {}) | ({"hosts": custom} if custom else {}),
            "has_secret_outputs": self.has_secret_outputs,
        }
        Path(os.environ["CAIRN_REPORT"]).write_text(json.dumps(report, default=str))
