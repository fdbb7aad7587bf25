import time
from datetime import UTC, date, datetime

import pytest

from tallboy.times import day_start, parse
from tallboy_cli.views import local
from tests.support.cli import as_json, run

NOW = datetime(2026, 4, 2, 2, 0, tzinfo=UTC)  # Still the evening of 1 April in the zone below.


@pytest.fixture(autouse=True)
def new_york(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "inclusive", "expected"),
    [
        ("2026-04-01", False, "2026-04-01T04:00:00"),
        ("2026-04-01", True, "2026-04-02T03:59:59.999999"),
        ("2026-03-08", True, "2026-03-09T03:59:59.999999"),  # The clocks go forward that day.
        ("2026-01-05 14:30", True, "2026-01-05T19:30:00"),
        ("2026-04-01t14:30:00z", False, "2026-04-01T14:30:00"),
        ("2026-04-01T14:30:00+02:00", False, "2026-04-01T12:30:00"),
        ("today", False, "2026-04-01T04:00:00"),
        ("Yesterday", True, "2026-04-01T03:59:59.999999"),
        ("12h", False, "2026-04-01T14:00:00"),
        ("3d", True, "2026-03-30T02:00:00"),
        ("2w", False, "2026-03-19T02:00:00"),
    ],
)
def test_times_are_local(text, inclusive, expected):
    assert parse(text, NOW, inclusive) == datetime.fromisoformat(expected + "Z")


@pytest.mark.parametrize("text", ["", "soon", "3m", "2026-13-01", "01/04/2026", "99999999999d"])
def test_a_bad_time_is_named_with_examples(text):
    error = run("list", "--since", text, code=2).stderr
    assert "--since" in error and repr(text) in error and "yesterday" in error


def test_times_are_shown_locally():
    assert local("2026-04-02T02:00:00Z") == "2026-04-01 22:00"
    assert local("0001-01-01T00:00:00Z", seconds=True) == "0001-01-01 00:00:00"


def test_a_day_starts_at_its_own_offset():
    assert day_start(date(2026, 3, 8)).isoformat() == "2026-03-08T00:00:00-05:00"
    assert day_start(date(2026, 3, 9)).isoformat() == "2026-03-09T00:00:00-04:00"


def test_a_bare_until_date_includes_that_local_day(daemon):
    times = {"before": "04-01T03:30", "evening": "04-02T03:30", "after": "04-02T04:30"}
    messages = [{"role": "user", "text": text, "time": f"2026-{at}:00Z"} for text, at in times.items()]
    daemon("record", session="s", messages=messages)
    page = as_json("list", "--since", "2026-04-01", "--until", "2026-04-01")
    assert [item["text"] for item in page["items"]] == ["evening"]
