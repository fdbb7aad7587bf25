"""How results read for people. Views print; they never call the daemon."""

from datetime import datetime

from tallboy.times import full_time


def local(moment: str, seconds: bool = False) -> str:
    return full_time(datetime.fromisoformat(moment), seconds=seconds)
