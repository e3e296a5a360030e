"""Installs the groups of test-tools.txt into .tools: those named, or all of them."""

import asyncio
import fcntl
import os
import shutil
import site
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

INFRA = Path(__file__).resolve().parent
TOOLS = INFRA.parent / ".tools"
MIRROR = TOOLS / "providers"
# The group that holds py-rattler, which installs the conda groups.
INSTALLER = "installer"
# Each tool looks for a provider without a host under its own registry's name.
REGISTRIES = ("registry.opentofu.org", "registry.terraform.io")


@dataclass
class Group:
    """Packages that share one environment."""

    name: str
    # By source: conda, pypi or apt.
    pins: dict[str, list[str]]
    programs: list[str]

    @property
    def prefix(self) -> Path:
        return TOOLS / "envs" / self.name


def read_groups() -> dict[str, Group]:
    groups: dict[str, Group] = {}
    for line in (INFRA / "test-tools.txt").read_text().splitlines():
        if fields := line.partition("#")[0].split():
            name, source, package, version, *programs = fields
            group = groups.setdefault(name, Group(name, {}, []))
            group.pins.setdefault(source, []).append(f"{package}=={version}")
            group.programs.extend(programs)
    return groups


def install_from_pypi(group: Group) -> None:
    if "conda" not in group.pins:
        venv.create(group.prefix, symlinks=True, with_pip=True)
    pip = [str(group.prefix / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--quiet", *group.pins["pypi"]], check=True)


async def install_from_conda(group: Group, installer: Group) -> None:
    site.addsitedir(str(next(installer.prefix.glob("lib/python*/site-packages"))))
    import rattler

    cache = TOOLS / "cache"
    records = await rattler.solve(
        ["conda-forge"],
        group.pins["conda"],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, group.prefix, cache_dir=cache / "packages", show_progress=False)


def install_from_apt(group: Group) -> None:
    """Debian keeps only its newest version of a package, so these have no pins."""
    if all(shutil.which(program) for program in group.programs):
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install {' and '.join(group.programs)}, and put them on PATH.")
    apt = ["apt-get", "--quiet", "--yes"]
    if os.geteuid() != 0:
        apt.insert(0, "sudo")
    packages = [pin.partition("==")[0] for pin in group.pins["apt"]]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--no-install-recommends", *packages], check=True)


def link_programs(group: Group) -> None:
    for program in group.programs:
        link = TOOLS / "bin" / program
        link.unlink(missing_ok=True)
        link.symlink_to((group.prefix / "bin" / program).resolve(strict=True))


def link_providers(group: Group) -> None:
    """Uses hard links, because a filesystem mirror doesn't follow symbolic ones."""
    for provider in group.prefix.glob("plugins/registry.terraform.io/*/*"):
        for registry in REGISTRIES:
            mirrored = MIRROR / registry / provider.parent.name / provider.name
            shutil.rmtree(mirrored, ignore_errors=True)
            shutil.copytree(provider, mirrored, copy_function=os.link)


def ensure(group: Group, installer: Group) -> None:
    if "apt" in group.pins:
        install_from_apt(group)
        return
    # An environment holds absolute paths and belongs to one Python, so both are in the stamp.
    wanted = f"{group}\n{group.prefix}\n{sys.version_info[:2]}\n"
    stamp = group.prefix / ".installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if "conda" in group.pins:
        ensure(installer, installer)
    print("Installing", *(pin for pins in group.pins.values() for pin in pins), file=sys.stderr)
    shutil.rmtree(group.prefix, ignore_errors=True)
    if "conda" in group.pins:
        asyncio.run(install_from_conda(group, installer))
    if "pypi" in group.pins:
        install_from_pypi(group)
    link_programs(group)
    link_providers(group)
    stamp.write_text(wanted)


def write_cli_config() -> None:
    """With no `direct` block, a provider that isn't mirrored is an error, never a download."""
    config = TOOLS / "tofurc"
    text = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{MIRROR}"\n  }}\n}}\n'
    if not config.exists() or config.read_text() != text:
        config.write_text(text)


def main(names: list[str]) -> None:
    groups = read_groups()
    if unknown := [name for name in names if name not in groups]:
        sys.exit(f"No such group: {', '.join(unknown)}. The groups are: {', '.join(groups)}.")
    (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_cli_config()
        for name in names or groups:
            ensure(groups[name], groups[INSTALLER])


if __name__ == "__main__":
    main(sys.argv[1:])
