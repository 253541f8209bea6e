"""Runs a benchmark program, and writes its results as JSON, a Markdown table and an SVG chart."""

import argparse
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import chart
import results
import table

PACES = {
    "--quick": "fewer and shorter turns, and no torch.compile",
    "--patient": "41 turns instead of 9, for a machine that others share",
}
PEERS_LIMITED_TO_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


def processor_name() -> str:
    information = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", information.read_text()) if information.exists() else None
    return found[1] if found else platform.machine()


def add_context(path: Path, key: str, value: str) -> None:
    document = json.loads(path.read_text(encoding="utf-8"))
    document["context"][key] = value
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")


def add_pytorch(path: Path, options: list[str]) -> None:
    if importlib.util.find_spec("torch") is None:
        add_context(path, "missing:torch", "not installed: pip install torch")
    elif subprocess.run([sys.executable, Path(__file__).with_name("pytorch_side.py"), path, *options]).returncode != 0:
        add_context(path, "missing:torch", "it stopped with an error")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="oriel_bench_cpu or oriel_bench_gpu")
    parser.add_argument("--output", type=Path, required=True, help="the three files' path, without an extension")
    parser.add_argument("--filter", default=".", metavar="REGEX", help="the rows to run, as in 'main/softmax'")
    pace = parser.add_mutually_exclusive_group()
    for option, meaning in PACES.items():
        pace.add_argument(option, dest="pace", action="store_const", const=[option], default=[], help=meaning)
    parser.add_argument("--avx2", action="store_true", help="limit the peers to AVX2")
    arguments = parser.parse_args()

    files = {kind: Path(f"{arguments.output}.{kind}") for kind in ("json", "md", "svg")}
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    for file in files.values():
        file.unlink(missing_ok=True)
    status = subprocess.run(
        [arguments.program.resolve(), f"--benchmark_filter={arguments.filter}", f"--benchmark_out={files['json']}"]
        + arguments.pace,
        env={**os.environ, **(PEERS_LIMITED_TO_AVX2 if arguments.avx2 else {})},
    ).returncode
    try:
        add_context(files["json"], "processor", processor_name())
    except (OSError, json.JSONDecodeError):
        print(f"{arguments.program.name} left no results (exit status {status})", file=sys.stderr)
        return 1
    if arguments.program.name.endswith("gpu"):
        add_pytorch(files["json"], arguments.pace if arguments.pace == ["--quick"] else [])

    measured = results.load(files["json"])
    files["md"].write_text(table.render(measured), encoding="utf-8")
    files["svg"].write_text(chart.render(measured), encoding="utf-8")
    print(f"\n{table.render(measured)}\nWrote {arguments.output}.json, .md and .svg")
    return status


if __name__ == "__main__":
    sys.exit(main())
