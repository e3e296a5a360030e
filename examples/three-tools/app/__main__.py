"""One resource, a file, from a provider that needs no plugin."""

from pathlib import Path

import pulumi  # type: ignore[import-not-found]
from pulumi import dynamic

Properties = dict[str, str]


class Files(dynamic.ResourceProvider):  # type: ignore[misc]
    def create(self, new: Properties) -> dynamic.CreateResult:
        Path(new["path"]).write_text(new["text"])
        return dynamic.CreateResult(new["path"], new)

    def read(self, path: str, old: Properties) -> dynamic.ReadResult:
        return dynamic.ReadResult(path, old | {"text": Path(path).read_text()})

    def diff(self, path: str, old: Properties, new: Properties) -> dynamic.DiffResult:
        moves = ["path"] if new["path"] != path else []
        return dynamic.DiffResult(bool(moves) or old["text"] != new["text"], moves)

    def update(self, path: str, old: Properties, new: Properties) -> dynamic.UpdateResult:
        Path(path).write_text(new["text"])
        return dynamic.UpdateResult(new)

    def delete(self, path: str, old: Properties) -> None:
        Path(path).unlink()


class File(dynamic.Resource):  # type: ignore[misc]
    pass


config = pulumi.Config()
path, hosts = config.require("path"), config.require_object("hosts")
File(Files(), "hosts", {"path": path, "text": " ".join(hosts)})

pulumi.export("path", path)
pulumi.export("url", f"https://{hosts[0]}")
pulumi.export("login", config.require_secret("password").apply(lambda it: f"app:{it}"))
