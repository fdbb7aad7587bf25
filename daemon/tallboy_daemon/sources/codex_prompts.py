"""Takes the user's words out of the wrapping that Codex's app and IDE extension put around a prompt."""

import re

_OLDER_REQUEST = re.compile(r"^## My request for Codex:\n?", re.MULTILINE)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:[ \r]*\n?", re.MULTILINE)
_OPENING = re.compile(r"\s*(?:#{1,2} [^\n]*:\r?\n|<[a-z]+[_-][\w-]+[ >])")
"""Whatever is attached, the wrapping begins with its heading or tag."""
_PARTS = re.compile(r"^(?=## [^\n]* \d+\r?$|# [^\n]*:\r?$)", re.MULTILINE)
_COMMENT = re.compile(r"^Comment:", re.MULTILINE)
_PLACE = re.compile(r"^(?:File|Lines|Page URL): ([^\r\n]+)", re.MULTILINE)


def typed_part(prompt: str) -> str:
    """The request, then each comment that the user left on a diff or a page, after its place."""
    request = _REQUEST.search(prompt) if _OPENING.match(prompt) else None
    if not request:
        return _after_older_request(prompt)
    comments = filter(None, map(_comment, _PARTS.split(prompt[: request.start()])))
    return "\n".join(filter(str.strip, [prompt[request.end() :], *comments]))


def _comment(part: str) -> str | None:
    about, *words = _COMMENT.split(part, maxsplit=1)
    if not (part.startswith("## ") and words and (comment := words[0].strip())):
        return None
    place = ":".join(_PLACE.findall(about))
    return f"[{place}] {comment}" if place else comment


def identity(prompt: str) -> str:
    """What a prompt's item and its event have in common: they join its blocks differently.

    Stored keys are made from this, so it must not follow changes to `typed_part`.
    """
    return "".join(_after_older_request(prompt).split())


def _after_older_request(prompt: str) -> str:
    return _OLDER_REQUEST.split(prompt, maxsplit=1)[-1] if prompt.lstrip().startswith("# ") else prompt
