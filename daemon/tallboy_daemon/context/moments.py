"""What an agent is told at a moment of need: when a command fails, a file is edited, or a subagent starts."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tallboy import framing, tokens
from tallboy.display import shorten
from tallboy.methods.memories import Context, ContextBlock, ContextLayer, Ran, Reason
from tallboy.words import LAYERS, Layer
from tallboy_daemon.context import blocks, context
from tallboy_daemon.context.context import EXCERPT, Built
from tallboy_daemon.context.essentials import PINNED
from tallboy_daemon.context.recipient import WHOLE, Recipient
from tallboy_daemon.context.relevance import Query
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.store.access import failures, reading, served, short_ids, standing, steps, story
from tallboy_daemon.store.access.served import Serving
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.text import error_lines, gists
from tallboy_daemon.text.error_lines import Line
from tallboy_daemon.work import fixes, telling
from tallboy_daemon.work.fixes import Found

ABOUT_FILES = 3
"""How many memories at most."""
MUCH_LESS_ALIKE = 0.25
"""Only one fix is told, so such a one gives way, though it was mended and the other was not."""
OWN_WORDS = 12
"""With more of them before or after a pasted error, the prompt asks for more than its fix."""
MENTIONED = 0.6
"""The share of an error's words that a passage about it holds."""

_COMMAND = re.compile(r"\A[$%❯] .*?^Exit code \d+$", re.MULTILINE | re.DOTALL)
"""Its further lines, such as a commit's message, are no part of the error."""
_TRANSCRIBED = re.compile(r"\A[$%❯] \S|^Exit code \d+$", re.MULTILINE)


def build(
    db: Db,
    visibility: Visibility,
    cache: SearchCache,
    params: Context,
    query: Query | None,
    max_tokens: int,
    unsaved: Sequence[Serving],
    chunker: Chunker,
) -> Built:
    """The block for the moment that `params` tells of, or else the layered one."""
    wanted = LAYERS if params.layers is None else params.layers

    def layered(query: Query | None, layers: Sequence[Layer], room: int = max_tokens) -> Built:
        return context.build(
            db, visibility, cache, replace(params, layers=list(layers)), query, room, unsaved
        )

    def recipient() -> Recipient:
        return Recipient(db, visibility, params, unsaved)

    if params.ran:
        found = _after(db, recipient(), params.ran, chunker) if "L3" in wanted else None
        return (found and _of_fix(db, visibility, params, found, max_tokens)) or layered(None, [])
    if params.editing:
        told = recipient()
        about = standing.about_files(db, told.selection.where, params.editing) if "L2" in wanted else []
        return _of_memories(db, told, params, about[:ABOUT_FILES], "L2", max_tokens) or layered(None, [])
    if params.subagent:
        told = recipient()
        pinned = story.salient(db, told.selection.where, PINNED, pinned=True) if "L1" in wanted else []
        return _of_memories(db, told, params, pinned, "L1", max_tokens) or layered(None, [])

    prompt = fixes.as_stored(params.query or "", chunker).strip() if "L3" in wanted else ""
    if not (lines := error_lines.read(_COMMAND.sub("", prompt))):
        return layered(query, wanted)
    found = _earlier(db, recipient(), lines, lambda _: True)
    fix = _of_fix(db, visibility, params, found, max_tokens) if found else None
    layers = [layer for layer in wanted if not (fix and layer == "L3")]
    room = max_tokens - (fix.block.tokens if fix else 0)
    rest = layered(query, layers, room)
    # Any two outputs have words in common, so a match must speak of the error itself.
    if _is_paste(prompt) and not _mentions(rest, error_lines.by_promise(lines)[0]):
        rest = layered(None, layers, room)
        if params.explain and not fix:
            why = "The prompt is an error, and nothing that is stored speaks of it."
            rest.block.reasons = [Reason(layer="L3", served=False, why=why)]
    return _joined(rest, fix) if fix else rest


def _is_paste(prompt: str) -> bool:
    """Whether it is a failure's output and little else."""
    if _TRANSCRIBED.search(prompt):
        return "\n" in prompt and (error_lines.shows_failure(prompt) or "\nExit code " in f"\n{prompt}")
    if not error_lines.shows_failure(prompt):
        return False
    lines = prompt.splitlines()
    around = [line for line in (lines[0], lines[-1]) if not error_lines.opens_like_error(line)]
    return sum(len(line.split()) for line in set(around) if line[:1].isalpha()) <= OWN_WORDS


def _mentions(built: Built, error: Line) -> bool:
    """By its last clause, or by a code such as `ECONNREFUSED`, which is all that a note may have of it."""
    words = set(re.findall(r"[^\W_]+", error.clause))
    codes = re.findall(r"\b(?:E[A-Z]{5,}|[A-Z]{1,4}\d{3,5})\b", error.text)
    lines = (line for item in built.items for line in item.text.splitlines())
    return any(_holds(line, words) or any(code in line for code in codes) for line in lines)


def _holds(line: str, words: set[str]) -> bool:
    """Close together, as a quotation has them."""
    said = re.findall(r"[^\W_]+", line.lower())
    stretches = (said[at : at + 3 * len(words)] for at, word in enumerate(said) if word in words)
    return any(len(words.intersection(each)) >= MENTIONED * len(words) for each in stretches)


def _after(db: Db, recipient: Recipient, ran: Ran, chunker: Chunker) -> Found | None:
    if not ran.failed and not (gists.gist(ran.command) and error_lines.shows_failure(ran.output)):
        return None  # A command that only looks may well show an error, from a log or from source.
    lines = error_lines.read(fixes.as_stored(ran.output, chunker))
    says_little = all(line.words < error_lines.GENERAL_WORDS for line in lines)

    def is_apt(found: Found) -> bool:
        """Any program may say "no such file"."""
        return not says_little or bool(_programs(ran.command) & _programs(found.fix.failed.command or ""))

    return _earlier(db, recipient, lines, is_apt)


def _programs(command: str) -> set[str]:
    return {gists.action(part)[0] for part in gists.parts(gists.gist(command) or command)}


def _earlier(
    db: Db, recipient: Recipient, lines: list[Line], is_apt: Callable[[Found], bool]
) -> Found | None:
    """The best fix that the session has neither made itself nor been told."""
    where = failures.not_in_context(steps.in_wings(recipient.selection), recipient.selection.in_context)
    helpful = [each for each in fixes.among(db, where, lines, 3) if _helps(each) and is_apt(each)]
    most = max((each.share for each in helpful), default=0)
    best = next((each for each in helpful if each.share > most - MUCH_LESS_ALIKE), None)
    return None if not best or _drawer(db, best)[1] in recipient.served else best


def _drawer(db: Db, found: Found) -> tuple[int, int]:
    """What stands for a fix among the things that a session was served."""
    return failures.drawer_with(db, found.failed.result, found.fix.error)


def _helps(found: Found) -> bool:
    return bool(found.fix.passed or (found.fix.between and found.fix.said))


def _of_fix(db: Db, visibility: Visibility, params: Context, found: Found, max_tokens: int) -> Built | None:
    """None if there is no room for it."""
    fix, (item, text_id) = found.fix, _drawer(db, found)
    short = replace(
        fix,
        session=short_ids.of_session(db, visibility, fix.session),
        failed=replace(fix.failed, id=short_ids.of_item(db, visibility, fix.failed.id)),
    )
    for room in (telling.BRIEF_CHARACTERS, telling.BRIEF_CHARACTERS // 2, 0):
        section = framing.Section(telling.MET_BEFORE, [telling.quote(short, room)])
        if (size := tokens.estimate(text := framing.frame([section]))) <= max_tokens:
            [drawer] = reading.load(db, visibility, [item]).values()
            layer = ContextLayer("L3", framing.section_text(section), [drawer.id])
            block = ContextBlock(text=text, tokens=size, ids=[drawer.id], omitted=0, layers=[layer])
            if params.explain:
                why = "A command failed with the same error before."
                excerpt = shorten(fix.error, EXCERPT)
                block.reasons = [Reason(layer="L3", served=True, why=why, id=drawer.id, excerpt=excerpt)]
            return Built(block, [drawer], [], {item: text_id})
    return None


def _of_memories(
    db: Db, recipient: Recipient, params: Context, memories: list[int], layer: Layer, max_tokens: int
) -> Built | None:
    loaded = reading.load(db, recipient.visibility, recipient.unserved(memories))
    label = "standing notes about the file that was edited" if params.editing else "pinned memories"
    entries = [
        replace(blocks.entry(item, home=item.wing), label=label, most=WHOLE) for item in loaded.values()
    ]
    if not (fitted := blocks.fit(entries, max_tokens)):
        return None
    shown = [item for n, item in enumerate(loaded) if n in fitted]
    ids, text = [loaded[item].id for item in shown], blocks.text(entries, fitted)
    [(section, _)] = blocks.arranged(entries, fitted)
    layers = [ContextLayer(layer, framing.section_text(section), ids)]
    block = ContextBlock(
        text=text, tokens=tokens.estimate(text), ids=ids, omitted=len(loaded) - len(shown), layers=layers
    )
    used = shown if params.editing else []
    return Built(block, [loaded[item] for item in shown], used, dict(served.texts_of(db, shown).items()))


def _joined(first: Built, second: Built) -> Built:
    """In one frame."""
    layers = [*first.block.layers, *second.block.layers]
    opening, closing = framing.frame([]).split("\n")
    text = "\n".join([opening, *(layer.text for layer in layers), closing])
    block = replace(
        first.block,
        text=text,
        tokens=tokens.estimate(text),
        ids=[*first.block.ids, *second.block.ids],
        layers=layers,
        reasons=[*first.block.reasons, *second.block.reasons],
    )
    return Built(block, [*first.items, *second.items], first.used, first.texts | second.texts)
