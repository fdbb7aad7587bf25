"""A block that a hook added to a prompt is not recorded again, in whatever format it comes back."""

import json

from tallboy import framing
from tallboy_daemon.sources.registry import SOURCES
from tests.daemon.sources.test_agents import each_log, lay
from tests.support.logs import read_log

BLOCK = framing.frame(
    [framing.Section("L3 drawers", [framing.Quote(("id",), "The zebu glaze is recalled.")])]
)


def with_block(value, prompt, added):
    """The records, with `added` after the prompt wherever that stands."""
    if isinstance(value, str):
        is_json = value.startswith(("{", "["))
        return value.replace(prompt, prompt + (json.dumps(added)[1:-1] if is_json else added))
    if isinstance(value, dict):
        return {key: with_block(inner, prompt, added) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_block(inner, prompt, added) for inner in value)
    return value


@each_log
def test_the_prompt_is_kept_and_the_block_is_cut(tmp_path, format, name, write, records):
    def said(records):
        return read_log(SOURCES[format], lay(tmp_path / "logs" / name, write, records)).said

    prompt = next(text for role, text in said(records) if role == "user")
    with_it = said(with_block(records, prompt.splitlines()[-1], f" Please.\n\n{BLOCK}"))
    kept = "\n".join(framing.cut_blocks(text) for _, text in with_it)
    assert "Please." in kept and "zebu" not in kept
