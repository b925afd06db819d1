"""The `occlusion` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

from occlusion_ros import __version__
from occlusion_ros.cli import bench, demo, detect, evaluate, export, train
from occlusion_ros.errors import OcclusionError

_EXTRAS = dict.fromkeys(("scipy", "lap", "matplotlib"), "evaluate")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "occlusion", description="Occlusion edges and their owners, from colour and depth."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, detect, evaluate, bench, train, export):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("occlusion_ros").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are closed as after Ctrl-C
    try:
        options.run(options)
    except (OcclusionError, OSError) as error:
        print(f"occlusion: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(str(error.name).partition(".")[0], "train")
        print(f"occlusion: {error}; in the checkout, run: pip install '.[{extra}]'", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("occlusion: stopped; finished work is kept", file=sys.stderr)
        return 130
    return 0
