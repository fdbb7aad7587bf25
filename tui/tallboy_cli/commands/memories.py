"""Commands for memories and the layered context."""

from typing import Any

import click

from tallboy import words
from tallboy.wording import count
from tallboy_cli.api import HERE, Api, Json, api_command, placed
from tallboy_cli.calls import progress, reading
from tallboy_cli.console import inputs, options
from tallboy_cli.console.terminal import note, say
from tallboy_cli.views import items

PINNING = "Keep it in every session's context, never fading"

details = options.together(
    options.choice("--type", words.MEMORY_TYPES, "The memory's type"),
    click.option("--summary", help="A short form of the text."),
    click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag; repeat it for more."),
    click.option("--metadata", type=inputs.JsonObject(), help="A JSON object."),
    options.choice("--room", words.ROOMS, "The room, in place of the automatic one"),
)


@api_command()
@click.argument("text", nargs=-1)
@details
@options.inferred_wing
@options.flag("--no-wing", "Let it belong to every wing.")
@options.choice("--scope", ("user", "session", "global"), "Who sees it, user by default")
@options.session("The session it belongs to.")
@click.option("--pin", "--pinned", "pinned", is_flag=True, help=f"{PINNING}.")
@click.option("--supersedes", metavar="ID", help="The memory that this one replaces.")
def remember(api: Api, text: tuple[str, ...], wing: str | None, no_wing: bool, **params: Any) -> None:
    """Store a memory.

    Without TEXT, or with -, it is read from standard input.
    """
    if no_wing and wing is not None:
        raise click.UsageError("Give --wing or --no-wing, not both.")
    wingless = no_wing or (wing is None and params["scope"] == "global")
    place = {} if wingless else placed(wing)
    with reading.whole_ids(api, params["supersedes"]):
        memory = api.call("remember", text=inputs.text_of(text), **place, **params)
    where = f"wing {memory['wing']}" if memory["wing"] else "every wing"
    api.report(memory, f"Remembered as {memory['id']}, for {where}, in room {memory['room']}.")


@api_command()
@click.argument("id")
@click.option("--text", help="The new text; - reads standard input.")
@details
@options.flag("--no-tags", "Remove its tags.")
@click.option("--pin/--unpin", "--pinned/--unpinned", "pinned", default=None, help=f"{PINNING}, or stop.")
@options.note_session
def update(api: Api, id: str, session: str | None, no_tags: bool, **changes: Any) -> None:
    """Edit or pin a memory, or move any item to another room.

    What is left out stays as it is. Tags replace the old ones.
    """
    changes["tags"] = changes["tags"] or ([] if no_tags else None)
    if all(value is None for value in changes.values()):
        raise click.UsageError("Say what to change, for example with --text or --pin.")
    if changes["text"] == "-":
        changes["text"] = inputs.text_of(("-",))
    with reading.whole_ids(api, id):
        updated = api.call("update", id=id, session=session, **changes)
    api.show(updated, lambda item: items.show_items([item]))


@api_command()
@click.argument("query", nargs=-1)
@options.inferred_wing
@options.session("Leave out what this session was served or said itself.")
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The most tokens, frame included.")
@options.choice("--layer", words.LAYERS, "Only these layers; repeat it for more", multiple=True)
@options.flag("--preview", "Leave no trace: mark nothing as served or used.")
@options.flag("--explain", "Also say why each item is served, and why the best one left out is not.")
def context(
    api: Api, query: tuple[str, ...], wing: str | None, layer: tuple[str, ...], **params: Any
) -> None:
    """Print the block of memory that an agent would get before this prompt.

    A QUERY of - is read from standard input.
    """
    prompt = inputs.text_of(query) if query == ("-",) else " ".join(query) or None
    status = reading.caught_up(api)
    block = api.call("context", query=prompt, layers=layer or None, **placed(wing), **params)
    api.show(block, _show_context)
    if not api.as_json and (unknown := reading.why_empty(api, {"wing": wing or HERE})):
        note(f"A context is for one wing, which --wing names. {unknown}")
    reading.note_backfill(status)


def _show_context(block: Json) -> None:
    omitted = f"; {count(block['omitted'], 'relevant item')} did not fit" if block["omitted"] else ""
    if block["text"]:
        items.show_text(block["text"], indent="")
        note(f"{count(len(block['ids']), 'item')} in {count(block['tokens'], 'token')}{omitted}.", None)
    else:
        note(f"An agent would be told nothing{omitted}.", None)
    for reason in block.get("reasons", ()):
        item = f" {reason['id']}: {reason['excerpt']}" if reason["id"] else ""
        outcome = "Served" if reason["served"] else "Left out"
        items.show_text(f"{outcome} in {reason['layer']}{item}\n  {reason['why']}", indent="")


@api_command()
@click.argument("text", nargs=-1)
@options.flag("--clear", "Remove it.")
def identity(api: Api, text: tuple[str, ...], clear: bool) -> None:
    """Show or set who you are: the first layer of every context.

    It may be at most 100 tokens long. A TEXT of - is read from standard input.
    """
    if clear and text:
        raise click.UsageError("Give TEXT or --clear, not both.")
    result = api.call("identity", text="" if clear else inputs.text_of(text) if text else None)
    if result["text"]:
        api.show(result, lambda _: items.show_text(result["text"], indent=""))
    else:
        api.show(result, lambda _: note("No identity is set. `tallboy identity TEXT` sets one.", None))


@api_command()
@click.argument("session")
@options.flag("--delete-turns", "Then erase its turns, keeping the summary and promoted memories.")
@options.yes
def compact(api: Api, session: str, delete_turns: bool, yes: bool) -> None:
    """Summarise a session into a memory: its goal, corrections and outcome."""
    question = "Erase the session's turns for good, keeping only a summary?"
    if delete_turns and not yes and not inputs.agreed(question, undone="erased"):
        raise click.ClickException("nothing was summarised or erased.")
    with reading.whole_ids(api, session=session):
        summary = progress.call(api, "Summarising", "compact", session=session, delete_turns=delete_turns)
    api.show(summary, _show_summary)
    if delete_turns:
        note("The session's turns were erased.", None)


def _show_summary(summary: Json) -> None:
    say(items.heading(summary))
    items.show_text(summary["text"])
