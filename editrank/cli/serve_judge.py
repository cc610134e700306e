"""`editrank serve_judge` offers one judge over HTTP, such as for the reward of a training run."""

import argparse
import os
import socket
import sys
from typing import Any

from editrank.cli.command import Command, positive
from editrank.cli.printing import show
from editrank.errors import RefusalError, require_full_install
from editrank.evaluation.judge_sources import load_judge
from editrank.evaluation.serving import TOKEN_VARIABLE


class ServeJudge(Command):
    help = "Offers one judge over HTTP with JSON, and joins concurrent calls into batches."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("judge", metavar="J")
        add("--protocol", metavar="P", help="default: unieditbench-image, or the judge's own")
        add("--host", default="127.0.0.1", help="any but a loopback address needs a token (default: 127.0.0.1)")
        add("--port", type=positive, default=8100, help="default: 8100")
        add("--token", help=f"what callers must send. {TOKEN_VARIABLE} keeps it out of the list of processes")
        add("--device", help="cpu, cuda or cuda:N")
        add("--batch-size", type=positive, metavar="N")

    def run(self, options: dict[str, Any]) -> None:
        require_full_install("editrank serve_judge", "uvicorn")
        import uvicorn

        from editrank.evaluation.serving.server import is_loopback, make_application

        address = options["host"]
        token = options["token"] or os.environ.get(TOKEN_VARIABLE, "")
        if not token and not is_loopback(address):
            raise RefusalError(
                f"Other machines could reach {address}. Set {TOKEN_VARIABLE} or --token to a long secret."
            )

        # The port is taken first, so that one in use shows before the weights are loaded.
        with _listen(address, options["port"]) as listener:
            judge = load_judge(
                options["judge"], options["protocol"], device=options["device"], batch_size=options["batch_size"]
            )
            in_url = f"[{address}]" if ":" in address else address
            show(f"{judge.name} answers at http://{in_url}:{options['port']}/ under {judge.protocol.key}.")
            sys.stdout.flush()

            config = uvicorn.Config(make_application(judge, token), log_level="warning", timeout_keep_alive=3600)
            uvicorn.Server(config).run(sockets=[listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise RefusalError(f"{host}:{port} cannot be used ({error}). Try another --port.") from error
