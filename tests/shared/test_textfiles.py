import pytest

from tallboy.errors import InvalidParams
from tallboy.textfiles import decode

RUSSIAN = "Печь нужно прогреть заранее, иначе глазурь потрескается при первом обжиге.\n" * 3
JAPANESE = "窯はあらかじめ温めておく必要があります。そうしないと釉薬が割れてしまいます。\n" * 3


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("café “5 €”\nfin", name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("é", "cp1252"),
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


def test_a_stray_byte_does_not_spoil_utf8():
    assert decode(RUSSIAN.encode() + b"caf\xe9", "notes") == RUSSIAN + "café"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n", b"%PDF-1.4\n", bytes(100), bytes(range(256)), b"\1\0" * 50])
def test_binary_files_are_refused_by_name(data):
    with pytest.raises(InvalidParams, match="photo is a binary file"):
        decode(data, "photo")
