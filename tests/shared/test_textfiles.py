import pytest

from tallboy.errors import InvalidParams
from tallboy.textfiles import decode, decode_utf8

RUSSIAN = "Печь нужно прогреть заранее, иначе глазурь потрескается при первом обжиге.\n" * 3
JAPANESE = "窯はあらかじめ温めておく必要があります。そうしないと釉薬が割れてしまいます。\n" * 3


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("café “5 €”\nfin", name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("Jutro załadujemy piec, więc proszę przynieść świeże szkliwo i półki.\n", "cp1250"),
        ("Yarın fırını dolduracağız, lütfen sırları ve rafları önceden hazırlayın.\n", "cp1254"),
        ("// Проверка печи\nheat(900);\n", "cp1251"),
        ("Лампа горит, Лена ждёт у печи.\n", "utf-16-le"),
        ("\x1b[32mok\x1b[0m \x1b[31mfailed\x1b[0m 1%\b\b2%\a\n" * 9, "ascii"),
        ("The kiln was fired on Monday and cooled by Friday.\n" * 5000 + "See you at the café.", "cp1252"),
        ("let empty = ~{ab~};", "ascii"),
        ("Größe, ação, “déjà vu” – naïve…\n" * 50, "cp1252"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "utf-16-le"),
        (JAPANESE, "cp932"),
        ("", "utf-8"),
        ("a stray \0 in an otherwise ordinary line", "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_text_reads_back(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding), "notes") == text


def test_a_stray_byte_does_not_spoil_what_is_utf8_by_its_format():
    assert decode_utf8(b"\xe9 " + RUSSIAN.encode()) == "\ufffd " + RUSSIAN


def test_too_little_to_tell_is_refused_for_its_encoding():
    with pytest.raises(InvalidParams, match="encoding cannot be told; save text as UTF-8"):
        decode(b"\xe9", "notes")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n", b"%PDF-1.4\n", bytes(100), bytes(range(256))])
def test_binary_files_are_refused_by_name(data):
    with pytest.raises(InvalidParams, match="photo is a binary file"):
        decode(data, "photo")
