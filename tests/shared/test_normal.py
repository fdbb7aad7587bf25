import hashlib
import sys
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from tallboy.matches import excerpt, find_matches
from tallboy.normal import Traced, normalised


def test_the_rules_are_the_same_under_every_python():
    """If this fails, stores hold terms that no erasure can name. A change of rules needs a migration."""
    characters = [chr(code) for code in range(sys.maxunicode + 1) if code < 0x32000 or code >> 12 == 0xE0]
    # Between two marks of different classes, which a newer Unicode might put in another order.
    text = "".join(f"\u0e48{character}\u0e38" for character in characters)
    assert (
        hashlib.sha256(normalised(text).encode(errors="surrogatepass")).hexdigest()[:16] == "fe92651897b42463"
    )


@given(st.lists(st.sampled_from([*"aé한ガйấ ﬁｱß", "ข้", "ड़ि", "مَ", "\x1b[0m", "ﾊﾟ"])).map("".join))
def test_all_forms_give_one_and_tracing_agrees(text):
    assert {normalised(unicodedata.normalize(form, text)) for form in ("NFC", "NFD")} == {normalised(text)}
    traced = Traced(text)
    traced.normalise()
    assert traced.text == normalised(text)
    for at, character in enumerate(traced.text):
        assert character in normalised(text[slice(*traced.original((at, at + 1)))])


def test_what_is_highlighted_is_the_word_as_it_was_written():
    apart = unicodedata.normalize("NFD", "회의")
    for query, written in [
        ("crème", "cre\u0300me"),
        ("cafe", "cafe\u0301"),
        ("회의", apart),
        ("kafka", "ｋａｆｋａ"),
        ("كتاب", "كِتَابٌ"),
        ("किताब", "किताब"),
        ("timeout", "time\x1b[1mout"),
        ("3fa9c01", "3fa9c01d77e2b64a"),
    ]:
        text = f"ﬁx कातिब \x1b[31m{written}\x1b[0m now"
        assert [text[start:end] for start, end in find_matches(query, text)] == [written]
    line, [(start, end)] = excerpt("failed", "3 \x1b[31mfailed\x1b[0m", 80)
    assert line[start:end] == "failed"
