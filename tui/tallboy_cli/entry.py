"""The `tallboy` command."""

import sys


def main() -> None:
    # A hook runs before every prompt, so it loads nothing that it does not need, click included.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from tallboy_agents import hook

        hook.main(sys.argv[2:])
        return

    from tallboy_cli.app import tallboy

    tallboy.main(prog_name="tallboy")
