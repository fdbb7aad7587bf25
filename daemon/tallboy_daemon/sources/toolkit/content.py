"""The parts of a message that all formats have: times, content blocks, binary payloads, noise spans."""

import binascii
import re
from datetime import datetime
from typing import Any

import msgspec

LAST_TIME = 4_102_444_800_000
"""The year 2100. A time after it, or before 1970, is taken for a mistake."""

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[\w=.-]+){0,4};base64,([A-Za-z0-9+/]{200,}={0,2})")
_SIGNATURES = {
    "iVBORw0KGg": "image/png",
    "/9j/": "image/jpeg",
    "\\/9j\\/": "image/jpeg",
    "R0lGOD": "image/gif",
    "JVBERi0": "application/pdf",
}
"""How such files begin in base64."""
_BASE64 = r"[A-Za-z0-9+/\\]"
"""With the backslashes of JSON's escaped slashes and line ends."""
_MIN_BARE_PAYLOAD = 2000
_PROBE = re.compile(rf"{_BASE64}{{100}}")
_BARE_PAYLOAD = re.compile(rf"(?<!{_BASE64}){_BASE64}{{{_MIN_BARE_PAYLOAD},}}={{0,2}}")
_FILE_BODIES = "--- Content from referenced files ---"
_MEDIA_BLOCKS = ("image", "input_image", "image_url", "document", "audio", "input_audio", "input_file")
_SPEECH_FIELD = re.compile(
    r"role|author|speaker|sender|parts|speech|utterance|\w*(content|(?<!con)text|messages?|prompt|transcript)",
    re.IGNORECASE,
)
_SPEECH_TYPE = re.compile(r"(?<![a-z])(message|reply|prompt|speech|utterance|user|human|assistant)$")
PROSE_WORDS = 8
"""A string of so many words may be what somebody said, whatever its field is called."""


def epoch_ms(value: object) -> int | None:
    """An ISO time (local if it names no zone), or epoch seconds, ms, µs or ns. None if it is neither."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            milliseconds = datetime.fromisoformat(value).timestamp() * 1000
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            number = float(value)
            scale = 1e3 if number < 1e11 else 1 if number < 1e14 else 1e-3 if number < 1e17 else 1e-6
            milliseconds = number * scale
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return round(milliseconds) if 0 < milliseconds < LAST_TIME else None


def placeholder(media_type: object, base64: object = None, kind: str = "file") -> str:
    """What stands for a binary payload, as in `[image: image/png, 12 KB]`."""
    details = []
    if isinstance(media_type, str) and media_type:
        details.append(media_type)
        family = media_type.partition("/")[0]
        kind = family if family in ("image", "audio", "video") else kind
    if isinstance(base64, str) and base64:
        details.append(f"{max(1, round(len(base64) * 3 / 4 / 1024))} KB")
    return f"[{kind}: {', '.join(details)}]" if details else f"[{kind}]"


def without_data_urls(text: str) -> str:
    """Also without the bare base64 of a binary file, as tools return it inside JSON text."""
    if ";base64," in text:
        text = _DATA_URL.sub(lambda url: placeholder(url[1], url[2]), text)
    probes = range(0, len(text), _MIN_BARE_PAYLOAD - 100) if len(text) >= _MIN_BARE_PAYLOAD else ()
    if any(_PROBE.match(text, position) for position in probes):
        return _BARE_PAYLOAD.sub(_bare_placeholder, text)
    return text


def _bare_placeholder(found: re.Match[str]) -> str:
    payload = found[0].rstrip("\\")  # It may escape the closing quote.
    media_type = next((kind for opening, kind in _SIGNATURES.items() if payload.startswith(opening)), None)
    is_value = found.string[found.start() - 1 : found.start()] in ('"', "'")
    if media_type or (is_value and _is_binary(payload)):
        return placeholder(media_type, payload) + found[0][len(payload) :]
    return found[0]


def _is_binary(payload: str) -> bool:
    """Encoded text stays, and so do hexadecimal digits and other runs that only fit base64's alphabet."""
    sample = re.sub(r"\\[nr]?", "", payload)[:1000]
    if len(set(sample)) < 40:
        return False
    decoded = binascii.a2b_base64(sample[: len(sample) // 4 * 4])
    return b"\0" in decoded or decoded.decode(errors="replace").count("\ufffd") > 10


def text_of(content: object) -> str:
    """A string, a content block or a list of either, as text. Blocks are joined by newlines."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        text = content.get("text")
        return text if isinstance(text, str) else media_of(content) or compact_json(content)
    return "" if content is None else compact_json(content)


def media_of(block: dict[str, Any]) -> str | None:
    """The placeholder for an image, document or sound in any vendor's shape; None for other blocks."""
    kind = block.get("type")
    if kind not in _MEDIA_BLOCKS and "inlineData" not in block and "inline_data" not in block:
        return None
    inner = (block.get(name) for name in ("source", "inlineData", "inline_data", "image_url", "input_audio"))
    source = next((value for value in inner if isinstance(value, dict)), block)
    if source.get("type") == "text":
        return text_of(source.get("data"))
    kind = str(kind or "file").removeprefix("input_").removesuffix("_url")
    url = source.get("url") or source.get("image_url") or source.get("file_data")
    if not isinstance(url, str):
        media_type = source.get("media_type") or source.get("mimeType") or source.get("mime_type")
        return placeholder(media_type, source.get("data"), kind)
    if not url.startswith("data:"):
        return f"[{kind}: {url}]"
    header, _, data = url.removeprefix("data:").partition(",")
    return placeholder(header.partition(";")[0], data, kind)


def holds_speech(record: object) -> bool:
    """Whether a record of an unknown type has a speaker, a field for words, or prose, at any depth."""
    if isinstance(record, str):
        return len(record.split(maxsplit=PROSE_WORDS)) >= PROSE_WORDS
    if isinstance(record, list):
        return any(map(holds_speech, record))
    if not isinstance(record, dict):
        return False
    return any(
        (isinstance(value, str | list) and bool(value) and bool(_SPEECH_FIELD.fullmatch(name)))
        or (name == "type" and bool(_SPEECH_TYPE.search(str(value))))
        or holds_speech(value)
        for name, value in record.items()
    )


def error_text(error: object) -> str:
    """A tool's error, which is logged as a string or as an object with a message."""
    return text_of(error.get("message", error) if isinstance(error, dict) else error)


def compact_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def cut_spans(text: str, opening: str, closing: str, *, whole_lines: bool = False) -> str:
    """`text` without what runs from `opening` to `closing`, nor the blank lines that set it apart.

    With `whole_lines`, a span that has other text on both sides in its line is a quotation, and stays.
    """
    kept: list[str] = []
    position = search_from = 0
    while (start := text.find(opening, search_from)) >= 0 and (end := text.find(closing, start)) >= 0:
        end += len(closing)
        if whole_lines and start > position and text[start - 1] != "\n" and text[end : end + 1] not in "\n":
            search_from = start + len(opening) if text.find(opening, start + 1, end) < 0 else end
            continue
        kept.append(text[position:start])
        position = search_from = end
    if not kept:
        return text
    first, *others = [*kept, text[position:]]
    pieces = [first.rstrip("\n"), *(piece.strip("\n") for piece in others)]
    return "\n".join(piece for piece in pieces if piece.strip())


def without_file_bodies(prompt: str) -> str:
    """Gemini CLI and its relatives append the files that a prompt mentions."""
    return prompt.partition(_FILE_BODIES)[0].rstrip() if _FILE_BODIES in prompt else prompt


def trimmed(text: str) -> str:
    """Without the blank lines around it. The first and last line keep their own spaces."""
    start, end = len(text) - len(text.lstrip()), text.find("\n", len(text.rstrip()))
    return text[text.rfind("\n", 0, start) + 1 : end if end >= 0 else None]
