"""Messages as Cursor sends them to the model, which both the command's chats and the transcripts hold."""

import re

from tallboy_daemon.sources.toolkit.content import media_of, text_of
from tallboy_daemon.sources.toolkit.parts import Block, without_spans

_INJECTED_TAGS = (
    "user_info", "timestamp", "rules", "git_status", "project_layout", "attached_files", "additional_data",
    "open_and_recently_viewed_files", "system_reminder", "system_notification", "agent_skills",
)  # fmt: skip
_QUERY = re.compile(r"(?:^|(?<=>))[ \t]*<user_query>(.*)</user_query>", re.DOTALL | re.MULTILINE)


def blocks_of(content: object) -> list[Block]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list):
        raise TypeError("no content")
    return content


def typed(blocks: list[Block]) -> str:
    """The person's words, without what Cursor puts around them."""
    texts = [block["text"] for block in blocks if block.get("type") == "text"]
    if queries := [found[1].strip() for text in texts if (found := _QUERY.search(text))]:
        return text_of([*queries, *map(media_of, blocks)])
    text = text_of(texts)
    if "<user_info>" in text:
        return ""
    return without_spans(text, *_INJECTED_TAGS).strip()


def without_redaction(text: str) -> str:
    """A transcript has this word where the model's reasoning was."""
    return re.sub(r"(?:^|\s)\[REDACTED\]\s*\Z", "", text).rstrip() if "[REDACTED]" in text else text
