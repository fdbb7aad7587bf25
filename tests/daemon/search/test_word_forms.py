"""A word is found however it was written, and what only looks like it is not."""

import unicodedata

from tallboy_daemon.runtime.times import now
from tallboy_daemon.search import periods
from tallboy_daemon.search.query import ASIDE, Term, weighted
from tallboy_daemon.search.substance import telling

HASH = "4821937be05c6f1ad3e29b7740cd58a1f6e3b2ed"
FOUND = {
    "cre\u0300me": "Une crème légère.",
    "회의록": unicodedata.normalize("NFD", "어제 회의록을 보냈다"),
    "バックアップ": "ﾊﾞｯｸｱｯﾌﾟを取る",
    "kafka": "ｋａｆｋａを止めた",
    "workflow": "A new work\ufb02ow.",
    "STRASSE": "Die Straße ist zu.",
    "οδος": "Η οδός έκλεισε.",
    "елка": "Ёлка стоит.",
    "كتاب": "هذا كِتَاب قديم",
    "ספר": "זה סֵפֶר ישן",
    "मेल": "आज मेल भेजो",
    "किताब": "किताबें यहाँ हैं",
    "ป่า": "เดินในป่าใหญ่",
    "ភាសា": "ខ្ញុំរៀនភាសាខ្មែរ",
    "hyphenation": "Soft hy\xadphen\xadation.",
    "Grafana": "Use Grafana\ue200cite\ue202turn1view0\ue201.",
    "Postgres": "Postgres™ it is.",
    "footnote": "A footnote² here.",
    "shipped": "\N{THINKING FACE}shipped",
    "segfault": "\x1b[38;5;196msegfault\x1b[0m",
    "unreachable": "un\x1b[01;31m\x1b[Kreach\x1b[m\x1b[Kable",
    "panicked": '{"out": "\\u001b[1mpanicked"}',
    HASH[:7]: f"Broken by {HASH}.",
    HASH[:10].upper(): f"Broken by {HASH}.",
    "9d41c7e" + HASH[7:]: "9d41c7e Mend the build",
}
LOOK_ALIKES = ["आज माल भेजो", "บ้านป้าใหญ่"]


def test_a_word_is_found_in_any_form_and_stored_as_it_came(daemon):
    daemon.say("s", *dict.fromkeys(FOUND.values()), *LOOK_ALIKES)
    assert {query: daemon.found(query) for query in FOUND} == {query: [text] for query, text in FOUND.items()}
    assert daemon.found(";5;196msegfault\x1b[", exact=True) == [FOUND["segfault"]]
    assert HASH in daemon("context", query=f"What about {HASH[:9]}?", layers=["L3"])["text"]
    daemon("forget", session="s")
    assert daemon("verify")["problems"] == []


def test_an_amount_is_no_year():
    for query in ("a limit of 2000", "done in 2000 ms", "in 2000 rows", "from 1920 to 1280"):
        assert periods.named(query, now()) == []
        assert {term.weight for term in weighted(query)} == {1}
    assert Term("2096") in weighted("stored in 2096")
    for query in ("what broke in 2021", "the summer of 2021", "in 2021 was it slow"):
        assert len(periods.named(query, now())) == 1
        assert Term("2021", ASIDE) in weighted(query)


def test_copies_of_a_template_leave_room_for_another_text(daemon):
    real = (
        "After a long hunt it turned out that the invoice export stalls when two workers hold the same lock."
    )
    daemon.say("real", real, "Lunch?")
    for batch in range(12):
        daemon.say(
            f"job {batch}", *(f"Job {batch}-{n}: say if the invoice export stalls." for n in range(25))
        )
    for group in ({}, {"group": "session"}):
        found = daemon.found("invoice export stalls", **group)
        assert real in found[:4]
        assert len(found) == 10
    assert daemon.found("job 3-17 invoice export")[0].startswith("Job 3-17:")


def test_function_words_of_any_language_are_no_subject():
    for prompt, subject, filler in [
        ("Come posso fare con la stampante?", "stampante", {"come", "con", "la", "fare"}),
        ("Hoe kan ik dat met de printer doen?", "printer", {"hoe", "kan", "ik", "dat", "met", "de", "doen"}),
        ("Как мне это сделать, если принтер не работает?", "принтер", {"как", "мне", "это", "если", "не"}),
        ("मैं यह प्रिंटर के साथ कैसे कर सकता हूँ", "प्रिंटर", {"यह", "के", "साथ", "कर", "सकता"}),
        ("为什么我们的打印机不能用", "打 印", {"为 什", "什 么", "我 们", "们 的"}),
    ]:
        assert subject in telling(prompt)
        assert filler.isdisjoint(telling(prompt))
    assert telling("why does the war die in the den") == ["war", "die", "den"]
