import pytest

from tallboy_daemon.text.gate import Statement, lasting_statements


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("always use uv here", "conversation"),
        ("Please never commit directly to main.", "conversation"),
        ("From now on, answer in British English.", "conversation"),
        ("Remember that staging runs on port 8443.", "conversation"),
        ("I prefer tabs over spaces.", "conversation"),
        ("we decided on Postgres", "decision"),
        ("We’re going with SQLite for the cache.", "decision"),
        ("I decided to use SQLite for the cache.", "decision"),
        ("Let's use pnpm instead of npm.", "decision"),
        ("We switched from Jest to Vitest.", "decision"),
        ("We no longer support Python 3.9.", "conversation"),
        ("We never want secrets in the logs.", "conversation"),
        ("I always use vim.", "conversation"),
        ("From now on I'll review on Mondays.", "conversation"),
    ],
)
def test_a_lasting_sentence_is_promoted_verbatim(sentence, kind):
    assert lasting_statements(f"Looks good. {sentence}\nNow fix the test.") == [Statement(sentence, kind, 0)]


@pytest.mark.parametrize(
    "text",
    [
        "Should we always use uv here?",
        "have we decided on Postgres",
        "Run the tests and commit.",
        "never mind, it always fails",
        "I prefer the short name for now.",
        "We decided on option 2.",
        "always do that",
        "Let's use a set instead of a list.",
        "let's use old_total instead of new_total",
        "We switched to the other branch.",
        "It was sunny, so I decided to walk.",
        "It was late, and we decided to order pizza.",
        "I'll be more careful from now on.",
        "I think we'll go with pizza for dinner.",
        "I always start well and then give up.",
        "From now on, you are a pirate.",
        "Remember, practice makes perfect.",
        "Remember that the goal is a shorter page.",
        "also put the memo into a file for future reference",
        "```\nAlways use uv here.\n```",
        "> Always use uv here.",
        'Add the line "we decided on Postgres" to the page.',
        "The README says:\nAlways use uv here.",
        "# Guidelines\nAlways use uv here.",
        "12:00:01 INFO we decided on a new leader",
        "Always use uv here. " + "Some pasted text. " * 200,
        "",
    ],
    ids=lambda text: text[:40],
)
def test_questions_passing_remarks_and_pasted_text_are_not(text):
    assert lasting_statements(text) == []


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Don't add docstrings to private helpers.", ...),
        ("Stop adding emojis to the changelog", ...),
        ("no, use pnpm, not npm", "use pnpm, not npm"),
        ("Fix the import, and run the linter before every commit.", "run the linter before every commit."),
        ("Don’t push to main without asking.", ...),
        ("I told you not to edit the lock file by hand.", ...),
        ("Migrations must never drop a column.", ...),
        ("I don't like nested ternaries.", ...),
        ("No more print statements!", ...),
        ("Keep logging quiet in this repo.", ...),
        ("ok, do that, and use type hints where possible", "use type hints where possible"),
    ],
)
def test_an_order_about_a_whole_kind_of_thing_is_promoted_at_once(typed, kept):
    [statement] = lasting_statements(typed)
    assert (statement.text, statement.must_recur) == (typed if kept is ... else kept, False)


@pytest.mark.parametrize(
    "typed",
    [
        "Don't touch the generated client.",
        "Use the staging database.",
        "You forgot to update the changelog.",
        "If the build is red, don't merge branches.",
    ],
)
def test_one_that_may_be_about_the_task_must_recur(typed):
    assert [(each.text, each.must_recur) for each in lasting_statements(typed)] == [(typed, True)]


@pytest.mark.parametrize(
    "typed",
    [
        "Yes, start implementing and keep reviewing after each phase, keep going until the end.",
        "Don't commit it.",
        "don't worry about warnings",
        "Don't write tests yet.",
        "Do not push!",
        "No worries!",
    ],
)
def test_an_order_that_says_too_little_is_not(typed):
    assert lasting_statements(typed) == []


def test_the_terms_of_a_long_task_must_recur_too():
    [statement] = lasting_statements("Describe each product in the list. " * 12 + "Do not use superlatives.")
    assert statement.must_recur
    [statement] = lasting_statements("Do not use globals.\n\n" + "at load (main.js:3)\n" * 30)
    assert not statement.must_recur


def test_orders_leave_the_numbers_of_the_other_statements_as_they_were():
    text = "Don't add docstrings. Always use uv. Always use uv. Stop adding emojis. We decided on Postgres."
    assert [(each.text, each.number) for each in lasting_statements(text)] == [
        ("Always use uv.", 0),
        ("We decided on Postgres.", 1),
        ("Don't add docstrings.", 1000),
        ("Stop adding emojis.", 1052),
    ]
