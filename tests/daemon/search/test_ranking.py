from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy_daemon.search import periods
from tallboy_daemon.search.candidates import SCREENED
from tallboy_daemon.search.matching import FEW_ITEMS
from tallboy_daemon.search.query import MAX_TERMS, corrections, weighted

NOW = "2026-04-15T12:00:00Z"  # A Wednesday.


def say_at(daemon, time, text, **params):
    daemon("record", session=time, messages=[{"role": "user", "text": text, "time": time}], **params)


def test_words_are_matched_across_forms_signs_and_slips(daemon):
    wanted = {
        "what did we buy": "We bought a second rack.",
        "C++": "The old parser, which nobody wants to touch any more, is C++ with templates.",
        "kuberentes": "Kubernetes evicted the pod.",
        "cancelation": "Cancellation is cooperative.",
    }
    daemon.say("s", *wanted.values(), "Plan C it is.", "The plan is fine.")
    assert {query: daemon.found(query)[0] for query in wanted} == wanted
    daemon.say("s", "A cancelation fee applies.")
    assert daemon.found("cancelation")[0] == "A cancelation fee applies."
    assert daemon.found("plant") == []


def test_a_quoted_error_beats_its_scattered_words(daemon):
    error = "error: failed to push some refs"
    daemon.say("s", error, role="tool_result")
    daemon.say("s", "some refs failed; error: to push", role="tool_result")
    assert daemon.found("when did we get failed to push some refs")[0] == error


def test_a_named_time_lifts_what_was_said_then(daemon):
    said = {
        "in January": ("2026-01-20", "The invoice importer choked on semicolons."),
        "two weeks ago": ("2026-04-01", "Rewrote how the importer batches its rows."),
        "yesterday": ("2026-04-14", "Timeouts keep hitting our importer at night."),
    }
    for time, text in said.values():
        say_at(daemon, time, text)
    for phrase, (_, text) in said.items():
        found = daemon.found(f"importer {phrase}", now=NOW)
        assert found[0] == text and len(found) == 3
    assert daemon.found("what did we do yesterday", now=NOW) == [said["yesterday"][1]]


def test_the_newer_of_two_conflicting_statements_comes_first(embedding_daemon):
    old, new = "The staging port is 8080.", "Heads up, the staging port is now 9090."
    say_at(embedding_daemon, "2026-03-01", new)
    say_at(embedding_daemon, "2026-01-01", old)
    assert embedding_daemon.found("staging port") == [new, old]
    assert embedding_daemon.found("staging port 8080") == [old, new]
    embedding_daemon("sync", embeddings=True)
    assert embedding_daemon.found("which is the staging port")[0] == new


def test_repeats_and_one_long_session_crowd_nothing_out(daemon):
    daemon.say("early", "Yesterday's licence question went to the lawyers, who have yet to answer it.")
    daemon.say("long", *["licence"] * (SCREENED + 50))
    assert len(daemon.found("licence")) == 2
    daemon.say("long", *(f"licence {number}" for number in range(SCREENED)))
    hits = daemon("search", query="licence", group="session")["hits"]
    assert [hit["session"] for hit in hits] == ["long", "early"]


def test_conversation_leads_tool_output_but_a_rare_term_wins_without_a_vector(embedding_daemon):
    daemon, decision = embedding_daemon, "We capped the retry backoff at thirty seconds."
    daemon.say("s", decision, "Socket errors and connection resets keep breaking the upload.")
    daemon.say("s", *(f"retry {n}: backoff {n * 7} ms" for n in range(200)), role="tool_result")
    daemon.say("s", trace := "at Socket.emit ECONNRESET " + "(node:events) " * 50, role="tool_result")
    daemon("sync", embeddings=True)
    assert daemon.found("retry backoff")[0] == decision
    assert daemon.found("ECONNRESET")[0] == daemon.found("what does ECONNRESET mean?")[0] == trace
    scores = [hit["score"] for hit in daemon("search", query="socket retry", limit=50)["hits"]]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[0] <= 1


def test_a_trivial_turn_does_not_win_on_cosine(embedding_daemon):
    answer = "The reviewer approved the plan for the cache, so we can start on Monday."
    embedding_daemon.say("s", answer, "Yes.")
    embedding_daemon("sync", embeddings=True)
    first, second = embedding_daemon("search", query="was it accepted?")["hits"]
    assert first["text"] == answer and first["similarity"] < second["similarity"]


def test_what_the_caller_cannot_see_changes_no_score(daemon):
    daemon.say("s", "the quota is ten", *(f"filler {number}" for number in range(60)))
    alone = daemon("search", query="quota filler")["hits"]
    daemon.say("s", *(f"quota {number}" for number in range(SCREENED + 50)), user="guest")
    assert daemon("search", query="quota filler")["hits"] == alone


def test_a_phrase_counts_the_same_in_few_texts_and_in_many(daemon):
    for wing, others in (("few", 2), ("many", FEW_ITEMS + 5)):
        daemon.say(
            wing, "we were pushing refs today", *(f"refs: pushed {n}" for n in range(others)), wing=wing
        )
        assert daemon.found("pushed refs", wing=wing)[0] == "we were pushing refs today"


def test_a_memory_competes_with_whole_sessions(daemon):
    daemon.say("s", "The billing export is slow.", "Our export needs a header.", "Who owns billing?")
    note = daemon("remember", text="Billing export runs monthly, as a cron job.")
    assert daemon("search", query="billing export cron", group="session")["hits"][0]["id"] == note["id"]


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("the outage last Friday", "2026-04-10", "2026-04-03"),
        ("last week", "2026-04-08", "2026-03-25"),
        ("in the past two months", "2026-02-20", "2026-01-20"),
        ("3 days ago", "2026-04-12", "2026-04-15"),
        ("in November", "2025-11-30", "2026-11-15"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-18"),
        ("Sept 3rd", "2025-09-03", "2026-09-03"),
        ("2024-02", "2024-02-28", "2024-03-20"),
    ],
)
def test_periods(query, inside, outside):
    (period,) = periods.named(query, int(datetime.fromisoformat(NOW).timestamp() * 1000))
    start, end = (datetime.fromtimestamp(edge / 1000, UTC).isoformat() for edge in period.milliseconds())
    assert start <= f"{inside}T12" <= end
    assert not start <= f"{outside}T12" <= end


@pytest.mark.parametrize(
    "query", ["this may fail", "option 3 may fail", "30 February", "the last commit", "port 2024", "2024-13"]
)
def test_what_names_no_period(query):
    assert periods.named(query, 0) == []


@given(st.text())
def test_any_query_has_bounded_terms(query):
    found = weighted(query)
    assert len(found) <= MAX_TERMS
    assert all(term.text and len(corrections(term.text)) < 200 for term in found)
