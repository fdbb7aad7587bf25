"""The `tallboy` command."""

import gc
import os
import sys


def main() -> None:
    # A hook runs before every prompt, so it loads nothing that it does not need, click included.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from tallboy_agents import hook

        hook.main(sys.argv[2:])
        return

    # Searching freshly imported modules for garbage, as they load and at exit, is a fifth of a search's cost.
    gc.disable()
    try:
        from tallboy_cli.app import tallboy
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()
    gc.enable()
    try:
        tallboy.main(prog_name="tallboy")
    except SystemExit as ended:
        if sys.argv[1:2] == ["search"] and ended.code == 0:
            # Its output is flushed and it holds nothing, so Python's teardown would only add time.
            os._exit(0)
        raise
