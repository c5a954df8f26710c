"""Runs the formatters and linters on the given files, or on all that git does not ignore. `make lint` calls it.

clang-tidy takes seconds for each file, so a pass is remembered under a hash of everything that it read.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cubelet-lint"
TIDY = ["clang-tidy-19", "-p", str(BUILD), "--quiet"]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def all_files() -> list[Path]:
    names = output_of(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def compile_commands() -> dict[Path, list[str]]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    return output_of([TIDY[0], "--version"]).splitlines()[0]


def record_of(source: Path, command: list[str]) -> Path | None:
    """The file that marks a pass of `source` as it is now, in any checkout. None if it cannot be preprocessed."""
    output = command.index("-o")
    listing = subprocess.run([*command[:output], *command[output + 2 :], "-M"], capture_output=True, text=True)
    if listing.returncode != 0:
        return None
    words = re.findall(r"(?:\\ |[^\s\\])+", listing.stdout)[1:]
    inputs = [Path(word.replace("\\ ", " ")) for word in words]
    inputs += [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").is_file()]
    facts = [tidy_version(), *TIDY, *command, *(f"{path} {digest(path)}" for path in inputs)]
    return PASSES / hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def tidy(source: Path, command: list[str] | None) -> bool:
    record = record_of(source, command) if command else None
    if record and record.exists():
        return True
    result = subprocess.run([*TIDY, str(source)], capture_output=True, text=True)
    report = "" if result.returncode == 0 else f" FAILED\n{result.stdout}{result.stderr}"
    print(f"clang-tidy {os.path.relpath(source)}{report}", flush=True)
    if record and result.returncode == 0:
        record.touch()
    return result.returncode == 0


def tidy_all(files: list[Path], named: list[Path], jobs: int) -> bool:
    """A header is checked within the sources that include it, and by itself only if it is `named`."""
    commands = compile_commands()
    sources = [path for path in files if path in commands or (path in named and path.suffix == ".hpp")]
    unbuilt = [os.path.relpath(path) for path in files if path.suffix == ".cpp" and path not in commands]
    if unbuilt:
        print("No target builds these, so clang-tidy leaves them out:", *unbuilt)
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(lambda source: tidy(source, commands.get(source)), sources)))


def run(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *map(os.path.relpath, files)]).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("files", nargs="*", type=lambda name: Path(name).resolve())
    arguments = parser.parse_args()
    for path in arguments.files:
        if not path.is_file():
            parser.error(f"there is no file {path}")
    os.chdir(ROOT)

    files = arguments.files or all_files()
    cpp = [path for path in files if path.suffix in (".cpp", ".hpp", ".cu")]
    shell = [path for path in files if path.suffix == ".sh" or path == ROOT / ".ci" / "run"]
    python = [path for path in files if path.suffix == ".py"]
    typed = [path for path in python if not path.is_relative_to(ROOT / "tests")]
    module = [sys.executable, "-m"]
    passed = {
        "clang-format": run(["clang-format-19", "--dry-run", "--Werror"], cpp),
        "shellcheck": run(["shellcheck"], shell),
        "ruff format": run([*module, "ruff", "format", "--quiet", "--diff"], python),
        "ruff check": run([*module, "ruff", "check", "--quiet"], python),
        "mypy": run([*module, "mypy", "--strict", "--no-error-summary", "--cache-dir=build/mypy"], typed),
        "clang-tidy": tidy_all(files, arguments.files, arguments.jobs),
    }
    failed = [tool for tool, ok in passed.items() if not ok]
    print(f"lint: failed in {', '.join(failed)}" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
