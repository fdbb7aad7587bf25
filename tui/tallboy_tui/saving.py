"""Saves what is on the screen to a file, for when the terminal ignores a copy."""

import os
from functools import partial
from typing import TYPE_CHECKING

from tallboy_tui.background import writes
from tallboy_tui.dialogs.ask import Ask
from tallboy_tui.subject import Subject

if TYPE_CHECKING:
    from tallboy_tui.app import Dashboard


def offer_to_save(app: "Dashboard", subject: Subject) -> None:
    name = f"~/tallboy-{subject.noun.replace(' ', '-')}.{'md' if subject.noun == 'session' else 'txt'}"
    question = "A new file on the machine that Tallboy runs on. Forgetting will not reach this copy."
    app.push_screen(Ask(f"Save this {subject.noun}", question, partial(_save, app, subject), name))


@writes
async def _save(app: "Dashboard", subject: Subject, name: str) -> None:
    path = os.path.abspath(os.path.expanduser(name))
    try:
        if subject.noun == "session":
            await app.link.client.export(path=path, format="markdown", session=subject.session)
        else:
            with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(subject.text.encode(errors="replace"))
    except OSError as error:
        app.notify(f"Cannot save {path}: {error.strerror}.", severity="error")
    else:
        app.notify(f"Saved {path}")
