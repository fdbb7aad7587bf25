from hypothesis import given
from hypothesis import strategies as st

from tallboy_agents.workspace.sections import MAX_CHARACTERS, MAX_TRAIL_CHARACTERS, sections


def texts(markdown):
    return [section.text for section in sections(markdown)]


def test_each_section_begins_with_its_headings_but_not_the_files_title():
    markdown = "Intro.\n# Notes\nAbout.\n## Deploying\n### Staging\nUse eu-2.\n\n"
    markdown += "Keys\n----\nIn the vault.\n## Be brief"
    assert texts(markdown) == [
        "Intro.",
        "Notes\nAbout.",
        "Deploying > Staging\nUse eu-2.",
        "Keys\nIn the vault.",
        "Be brief",
    ]


def test_code_quotes_and_front_matter_hold_no_headings():
    body = "```sh\n# install\nmake\n```\n~~~\n## two\n~~~\n> # quoted\n\n    # indented"
    assert texts(f"---\nname: x\n---\n## Build\n{body}\n") == ["---\nname: x\n---", f"Build\n{body}"]
    assert [section.heading for section in sections("--- \nname: x \n--- \n## Build \nmake")] == ["", "Build"]


def test_a_long_section_is_cut_between_paragraphs_and_each_piece_keeps_the_heading():
    paragraphs = [f"Fact {n}. " + "word " * 80 + "end." for n in range(3)]
    assert texts("## Facts\n" + "\n\n".join(paragraphs)) == [
        f"Facts\n{paragraphs[0]}\n\n{paragraphs[1]}",
        f"Facts\n{paragraphs[2]}",
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "# ", "## ", "#### ", "```\n", "---\n", "\r"]), st.integers(1, 300))
    )
)
def test_no_word_is_lost_and_no_piece_is_large(shapes):
    lines = [[f"w{line}x{n}" for n in range(count)] for line, (_, count) in enumerate(shapes)]
    found = texts("\n".join(lead + " ".join(words) for (lead, _), words in zip(shapes, lines, strict=True)))
    assert {word for words in lines for word in words} <= set(" ".join(found).split())
    assert all(len(text) <= MAX_CHARACTERS + MAX_TRAIL_CHARACTERS + 1 for text in found)
