"""`python -m tallboy_daemon`, which is how clients start the daemon."""

import sys

from tallboy.errors import TallboyError
from tallboy_daemon.main import run

try:
    run()
except TallboyError as error:
    sys.exit(str(error))
