"""What can be erased from where, and how each erasure is put to the user."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from tallboy.display import shorten
from tallboy.methods.organising import SetWing
from tallboy.methods.privacy import Flush, Forget, Pause
from tallboy.wording import count
from tallboy.words import Scope
from tallboy_tui.dialogs.ask import Ask
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.dialogs.erase import ANY_SPELLING, EraseDialog, Erasure
from tallboy_tui.filters import wing_options
from tallboy_tui.subject import Subject
from tallboy_tui.text import lines, muted, styled

if TYPE_CHECKING:
    from tallboy_tui.app import Dashboard

QUOTED = 4
QUOTE_WIDTH = 62
SCOPES: dict[Scope, str] = {
    "turns": "recorded conversations",
    "session": "notes kept for one session",
    "user": "lasting memories",
    "global": "what every user shares",
}


def ask(app: "Dashboard", erasure: Erasure) -> None:
    app.push_screen(EraseDialog(erasure))


def of_subjects(subjects: Sequence[Subject]) -> Erasure:
    quotes = [muted("▏ ") + styled(shorten(subject.text, QUOTE_WIDTH)) for subject in subjects[:QUOTED]]
    rest = [muted(f"  and {len(subjects) - QUOTED:,} more")] if len(subjects) > QUOTED else []
    what = f"this {subjects[0].noun}" if len(subjects) == 1 else count(len(subjects), "marked item")
    ids = [subject.id for subject in subjects if subject.id]
    return Erasure(f"Forget {what}?", Forget(ids=ids), lines(*quotes, *rest))


def of_session(session: str, title: str = "") -> Erasure:
    about = lines((shorten(title, QUOTE_WIDTH), "bold"), muted(session)) if title else styled(session)
    return Erasure("Forget this whole session?", Forget(session=session), about)


def of_text(text: str, *, any_spelling: bool = False) -> Erasure:
    every = "Every spelling of " if any_spelling else "Every "
    about = styled(every, (shorten(text, 200), "bold"), " becomes [forgotten]. The text around it stays.")
    return Erasure("Forget this text?", Forget(text=text, any_spelling=any_spelling), about)


def of_wing(wing: str, *, exclude: bool = False) -> Erasure:
    future = "It is not recorded from now on." if exclude else "New conversation there is still recorded."
    about = lines(styled("Everything in the wing ", (wing, "bold"), "."), muted(future))
    exclusion = SetWing(wing=wing, excluded=True) if exclude else None
    return Erasure(
        "Exclude this wing?" if exclude else "Flush this wing?", Flush(wing=wing), about, wing, exclusion
    )


def excluding_agent(agent: str) -> Erasure:
    about = lines(
        styled("Every conversation with ", (agent, "bold"), "."), muted("It is not recorded from now on.")
    )
    return Erasure("Exclude this agent?", Forget(agent=agent), about, agent, Pause(agent=agent))


def _of_scope(scope: Scope, user: str) -> Erasure:
    about = styled("The scope ", (scope, "bold"), f" of the user {user}: {SCOPES[scope]}.")
    return Erasure("Flush this scope?", Flush(scope=scope), about, scope)


def _of_user(user: str) -> Erasure:
    about = styled("Everything stored for the user ", (user, "bold"), ", in every wing.")
    return Erasure("Flush this user?", Flush(all=True), about, user)


def options(app: "Dashboard", subject: Subject | None, text: str) -> list[Option]:
    """Everything that can be erased from here, the nearest first. `text` is the suggested text to forget."""

    def option(label: str, erasure: Erasure, note: str = "") -> Option:
        return Option(label, partial(ask, app, erasure), shorten(note, 28))

    def ask_for_text(any_spelling: bool = False) -> None:
        def preview(typed: str) -> None:
            ask(app, of_text(typed, any_spelling=any_spelling))

        which = "spelling of this" if any_spelling else "occurrence of this exact"
        question = f"Every {which} text, in every wing, becomes [forgotten]."
        app.push_screen(Ask("Forget a piece of text", question, preview, text))

    def choose_wing() -> None:
        wings = partial(wing_options, app.link.client, lambda wing: ask(app, of_wing(wing)))
        app.push_screen(Chooser("Flush which wing?", wings))

    near = []
    if app.marked:
        near.append(option("Forget the marked items", of_subjects(list(app.marked.values()))))
    if subject and subject.id:
        near.append(option(f"Forget this {subject.noun}", of_subjects([subject])))
    if subject and subject.session:
        near.append(option("Forget this session", of_session(subject.session), subject.session))
    if subject and subject.source:
        about = lines("Everything taken from", muted(subject.source))
        near.append(
            option(
                "Forget this source file",
                Erasure("Forget this source?", Forget(source=subject.source), about),
            )
        )
    near.append(Option("Forget a piece of text…", ask_for_text))
    near.append(Option(ANY_SPELLING, partial(ask_for_text, any_spelling=True)))
    if subject and subject.wing:
        near.append(option("Flush this wing", of_wing(subject.wing), subject.wing))
    near.append(Option("Flush a wing…", choose_wing))
    if (user := app.link.user) is None:
        return near
    scopes = [
        option(f"Flush the scope {scope}", _of_scope(scope, user), about) for scope, about in SCOPES.items()
    ]
    return [*near, *scopes, option("Flush this whole user", _of_user(user), user)]
