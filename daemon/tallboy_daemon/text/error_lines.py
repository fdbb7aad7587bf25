"""The lines by which an error is known again, whatever its paths, numbers and colours."""

import re

MOST = 8
MAX_READ = 20_000
"""Characters, at each end of an output."""

_ERROR = re.compile(r"error|fail|fatal|panic|exception|cannot|denied|not found|no such", re.IGNORECASE)
_VARIABLE = re.compile(r"\x1b\[[\d;]*m|(?<!\S)\S*[/\\]\S*|\d\w*")


def signatures(output: str, *, failed: bool) -> list[str]:
    if not failed:
        return []
    ends = output if len(output) <= 2 * MAX_READ else f"{output[:MAX_READ]}\n{output[-MAX_READ:]}"
    lines = (line[:300] for line in ends.splitlines() if _ERROR.search(line))
    plain = (" ".join(re.findall(r"\w+", _VARIABLE.sub(" ", line).lower())) for line in lines)
    return list(dict.fromkeys(filter(None, plain)))[:MOST]
