from tallboy_daemon.sources.formats.text import split_turns


def test_front_matter_that_names_both_speakers_is_no_dialogue():
    turns = split_turns("---\nuser: odile\nassistant: helper\n---\n\nHuman: Cool yet?\n\nAI: No.\n")
    assert [turn[:2] for turn in turns[1:]] == [("user", "Cool yet?"), ("assistant", "No.")]
