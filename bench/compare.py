"""Times the release build of `cairn` beside bare OpenTofu and Terragrunt, on the same code.

Needs `make tools` and `cargo build --release --package cairn`. Every timing starts from a fresh
copy, the contenders take turns, and a time counts only if all made the same number of resources.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CAIRN = str(ROOT / "target/release/cairn")
ENVIRONMENT = {
    "PATH": f"{ROOT}/.tools/bin:{os.environ['PATH']}",
    "TF_CLI_CONFIG_FILE": f"{ROOT}/.tools/tofurc",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CHECKPOINT_DISABLE": "1",
    "TG_NON_INTERACTIVE": "true",
    "TG_TF_PATH": "tofu",
    # With its automatic cache and no lock files, Terragrunt's units fail at random.
    "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
}
INIT, PLAN, SHOW, APPLY = "init", "plan -out=plan", "show -json plan", "apply plan"

Step = Callable[[Path], object]


def run(folder: Path, program: str, arguments: str) -> str:
    command = [program, *arguments.split()]
    environment = ENVIRONMENT | {"HOME": tempfile.gettempdir()}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        sys.exit(f"{command} failed in {folder}:\n{done.stderr.decode()[-2000:]}")
    return done.stdout.decode()


def cairn(arguments: str) -> Step:
    return lambda folder: run(folder, CAIRN, arguments)


def terragrunt(arguments: str) -> Step:
    return lambda folder: run(folder, "terragrunt", f"run --all -- {arguments}")


def bare(roots: str, *commands: str) -> Step:
    """Runs the commands in each root that matches, three roots at a time."""

    def step(folder: Path) -> None:
        with ThreadPoolExecutor(3) as pool:
            found = [main.parent for main in folder.glob(f"{roots}main.tf")]
            list(pool.map(lambda root: [run(root, "tofu", it) for it in commands], found))

    return step


def resources(folder: Path) -> int:
    states = [path for path in folder.rglob("*.tfstate") if ".terraform" not in path.parts]
    # Cairn keeps every version of a target's state, in order, in a folder of their own.
    newest = {path.parent if ".cairn" in path.parts else path: path for path in sorted(states)}
    parsed = (json.loads(path.read_text()) for path in newest.values())
    return sum(len(it["instances"]) for state in parsed for it in state["resources"])


def race(works: list[str], contenders: dict[str, tuple[Path, list[Step]]], repeats: int) -> None:
    """Each contender has its code, and one step for each work. Ratios are to the first."""
    seconds: dict[tuple[str, str], list[float]] = {}
    made = set()
    for _ in range(repeats):
        for name, (source, steps) in contenders.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder = shutil.copytree(source, Path(scratch) / "code")
                for work, step in zip(works, steps, strict=True):
                    started = time.perf_counter()
                    step(folder)
                    seconds.setdefault((work, name), []).append(time.perf_counter() - started)
                made.add(resources(folder))
    if len(made) > 1:
        sys.exit(f"The contenders made different numbers of resources: {made}")
    for work in works:
        medians = {name: statistics.median(seconds[work, name]) for name in contenders}
        ours = next(iter(medians.values()))
        cells = (f"{name} {it:.3f} s ({it / ours:.2f}x)" for name, it in medians.items())
        print(f"{work}: {', '.join(cells)}", flush=True)


def estate(out: Path, options: str) -> Path:
    run(ROOT, sys.executable, f"bench/make_estate.py {out} {options}")
    return out


def one_resource(scratch: Path, _: str) -> None:
    (scratch / "main.tf").write_text('resource "random_id" "only" { byte_length = 4 }\n')
    contenders = {
        "cairn": (scratch, [cairn("apply --yes")]),
        "bare": (scratch, [bare("", INIT, PLAN, SHOW, APPLY)]),
    }
    race(["One resource, first apply"], contenders, repeats=21)


def stack(scratch: Path, options: str) -> None:
    out = estate(scratch, options)
    floor = [bare("env*/", INIT, PLAN, SHOW, APPLY), bare("env*/", PLAN, SHOW)]
    contenders = {
        "cairn": (out / "stack", [cairn("apply --yes"), cairn("plan")]),
        "bare": (out / "floor", floor),
        "terragrunt": (out / "terragrunt", [terragrunt("apply -auto-approve"), terragrunt("plan")]),
    }
    race(["Stack, first apply", "Stack, plan again"], contenders, repeats=3)


def roots(scratch: Path, options: str) -> None:
    out = estate(scratch, options)
    contenders = {
        "cairn": (out / "roots", [cairn("plan")]),
        "bare": (out / "roots", [bare("env*/*/", INIT, PLAN, SHOW)]),
        "terragrunt": (out / "roots-terragrunt", [terragrunt("plan")]),
    }
    race(["Independent roots, first plan"], contenders, repeats=3)


def unchanged(scratch: Path, options: str) -> None:
    out = estate(scratch, options)
    contenders = {
        "cairn": (out / "roots", [cairn("apply --yes")] * 2),
        "terragrunt": (out / "roots-terragrunt", [terragrunt("apply -auto-approve")] * 2),
    }
    race(["Independent roots, first apply", "Independent roots, no change"], contenders, repeats=3)


def order(scratch: Path, _: str) -> None:
    """Each of 1,000 stacks imports up to three earlier ones."""
    chance, documents = random.Random(1), []
    for index in range(1000):
        (scratch / f"s{index}").mkdir()
        (scratch / f"s{index}/main.tf").write_text('output "id" { value = 1 }\n')
        imports = [f"s{it}" for it in chance.sample(range(index), min(index, 3))]
        spec = {"type": "OPENTOFU", "git": {"folder": f"s{index}"}, "imports": imports}
        header = {"apiVersion": "cairn/v1", "kind": "InfrastructureStack"}
        documents.append(json.dumps(header | {"metadata": {"name": f"s{index}"}, "spec": spec}))
    (scratch / "cairn.yaml").write_text("\n---\n".join(documents))
    contenders = {"cairn": (scratch, [cairn("graph --json")] * 2)}
    race(["Store and order 1,000 targets", "Order them again"], contenders, repeats=5)


def validate(scratch: Path, _: str) -> None:
    out = estate(scratch, "--components 100 --deployments 500 --forms stack")
    contenders = {"cairn": (out / "stack", [cairn("validate")])}
    race(["Validate 100 components and 500 deployments"], contenders, repeats=5)


def main() -> None:
    benchmarks = {
        it.__name__: it for it in (one_resource, stack, roots, unchanged, order, validate)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks, action="append")
    parser.add_argument("--estate", default="", help="options for make_estate.py, in one word")
    arguments = parser.parse_args()
    for name in arguments.only or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Path(scratch), arguments.estate)


if __name__ == "__main__":
    main()
