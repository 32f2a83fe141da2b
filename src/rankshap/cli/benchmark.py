"""`rankshap benchmark`: Snakemake on the packaged workflow, writing under the current folder."""

import argparse
import os
import re
import sys
from pathlib import Path

from rankshap.benchmark.config import WORKFLOW_ROOT
from rankshap.errors import require
from rankshap.rankers.endpoint.entries import check_no_secrets
from rankshap.storage import read_yaml

_URL = re.compile(r"""https?://[^\s,}\]'"]+""")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile", "--configfiles", nargs="+", default=[], metavar="FILE",
        help="your config, or a packaged one: smoke, laptop, paper-claims, paper (default: the embedded collection)",
    )  # fmt: skip
    parser.add_argument("--profile", default="laptop", help="laptop (default), gpu, slurm, or a folder of your own")


def packaged_config(name: str) -> Path:
    packaged = WORKFLOW_ROOT / "workflow" / "configs" / f"{name}.yaml"
    return packaged if packaged.exists() and not Path(name).is_file() else Path(name)


def snakemake_command(configs: list[Path], profile: str, others: list[str]) -> list[str]:
    require("snakemake", "benchmark")
    for config in configs:
        # Our errors name the line, and Snakemake would copy a key to its log.
        check_no_secrets(read_yaml(config).get("rankers"))
    check_no_secrets([url for word in others if "rankers" in word for url in _URL.findall(word)])
    packaged = WORKFLOW_ROOT / "workflow" / "profiles" / profile
    chosen = ["--configfiles", *map(str, configs)] if configs else []
    if packaged.exists() and not Path(profile, "config.yaml").exists():
        profile = str(packaged)
    # The workflow takes a lock of its own, which a killed run cannot leave behind.
    fixed = ["--profile", profile, "--snakefile", str(WORKFLOW_ROOT / "Snakefile"), "--nolock", "--rerun-incomplete"]
    return [sys.executable, "-m", "snakemake", *chosen, *fixed, *others]


def run(arguments: argparse.Namespace, others: list[str]) -> None:
    command = snakemake_command([*map(packaged_config, arguments.configfile)], arguments.profile, others)
    os.execv(command[0], command)
