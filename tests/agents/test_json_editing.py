import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy_agents.hosts.json_editing import loads, rewrite

KEYS = st.text("ab/\"'é", max_size=2)
VALUES = st.recursive(
    st.none() | st.integers(2, 9) | st.text("a/*\"'\\\n,}", max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
JSON5 = """\
// my settings
{
  gateway: {port: 0x10, 'mode': 'it\\'s local', ratio: .5,}, /* kept */
  url: "http://example.invalid/*not a comment*/",
  plugins: {
    paths: [
      'mine', // why
    ],
    last: true // ends the line
  },
}
"""


@settings(max_examples=150)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, "\t"]))
def test_any_value_can_become_any_other(old, new, indent):
    assert json.loads(rewrite(json.dumps(old, indent=indent), new)) == new


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_adding_and_taking_away_leaves_every_byte(newline):
    text = JSON5.replace("\n", newline)
    old, new = loads(text, "json5"), loads(text, "json5")
    new["plugins"]["paths"].append("ours")
    new["plugins"]["entries"] = {"ours": {"enabled": True}}
    new["gateway"]["added"] = 1

    changed = rewrite(text, new)

    assert loads(changed, "json5") == new
    assert old["gateway"]["mode"] == "it's local"
    assert changed.count("\n") == changed.count(newline)
    assert rewrite(changed, old) == text


def test_a_comment_outlives_the_member_it_stood_before():
    changed = rewrite('{ // note\n "a": 1, "b": 2 }', {"b": 2})
    assert "// note\n" in changed
    assert loads(changed, "json with comments") == {"b": 2}


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ('{"a": 1} // no', "json"),
        ('{"a": 1,}', "json with comments"),
        ("{a: 1 b: 2}", "json5"),
        ("{a: [1,,]}", "json5"),
        ("{a: 1", "json5"),
        ("{a: oops}", "json5"),
        ("{} {}", "json5"),
    ],
)
def test_what_the_agent_would_not_read_is_refused_with_its_place(text, dialect):
    with pytest.raises(ValueError, match="line 1 column"):
        loads(text, dialect)
