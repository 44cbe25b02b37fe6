"""The `hermes-bridge` command."""

import sys

from bridge.host.status_socket import ask_running_bridge


def main() -> None:
    if line := ask_running_bridge(sys.argv[1:]):
        sys.stdout.buffer.write(line)
        return
    from bridge.cli.program import program
    from exporter.console.commandline import run_program

    run_program(program, "hermes-bridge")
