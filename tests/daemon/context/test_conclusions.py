"""Which passage of a conversation is served, when nothing is, and the reasons given."""

from tallboy_daemon.context.habits import FEWEST_SESSIONS
from tests.support.claude import session_id
from tests.support.work_logs import ClaudeWork

QUESTION = "Why does the kiln controller overshoot its ramp?"
CAUSE = "The thermocouple lags by ninety seconds, so the kiln controller keeps heating past the ramp."


def asked(daemon, query=QUESTION, **params):
    return daemon("context", query=query, layers=["L2", "L3"], explain=True, **params)


def talk(daemon, session, *texts, day=1):
    """The user and the agent take turns."""
    messages = [
        {"role": ("user", "assistant")[n % 2], "text": text, "time": f"2026-03-{day:02}T12:{n:02}:00Z"}
        for n, text in enumerate(texts)
    ]
    daemon("record", session=session, wing="kiln", messages=messages)


def test_the_conclusion_is_served_and_not_the_question_or_the_narration(daemon, home):
    log = ClaudeWork("ramp")
    log.say(QUESTION)
    log.say("Checking why the kiln controller can overshoot.", "assistant")
    log.run("cat ramp.log", "fine")
    log.say(CAUSE + " More follows." * 100, "assistant")
    log.say("Now tidy the shelves.")
    log.say("The shelves are tidy.", "assistant")
    log.write(home)
    daemon("sync")
    block, session = asked(daemon), session_id("ramp")[:8]
    _, _, heading, passage, _ = block["text"].split("\n")
    assert passage.startswith(CAUSE) and heading.endswith(
        f"| assistant | claude-code session {session} | wing kiln"
    )
    short = heading.split()[1]
    assert len(short) == 10 and [daemon("get", id=short)["id"]] == block["ids"]
    assert daemon("transcript", session=session)["items"][0]["text"] == QUESTION


def test_an_announced_call_is_no_conclusion(daemon, home):
    log = ClaudeWork("cut-short")
    log.say("The kiln controller may overshoot its ramp by five degrees.")
    log.say("Opening the wiring diagram.", "assistant")
    log.run("cat wiring.txt")
    log.write(home)
    daemon("sync")
    text = asked(daemon)["text"]
    assert "five degrees" in text and "diagram" not in text


def test_a_correction_follows_what_it_corrects_under_one_heading(daemon):
    decided, corrected = "The glaze queue runs on RabbitMQ.", "No, the glaze queue must run on NATS."
    talk(daemon, "s", "Pick a broker.", decided, corrected, "Understood.")
    lines = asked(daemon, "What does the glaze queue run on?")["text"].split("\n")[2:-1]
    assert lines[1::2] == [decided, corrected]
    assert lines[0].endswith("| assistant | session s | wing kiln") and lines[2].split(" | ")[1:] == ["user"]


def test_the_last_word_on_a_subject_is_not_crowded_out(daemon):
    for day, place in enumerate(("loft", "cellar", "yard", "porch"), 1):
        talk(daemon, place, "Decide.", f"Glaze queue broker: RabbitMQ, agreed in the {place}.", day=day)
    reversal = (
        "After the outage of last night and a long look at the bills we moved the glaze queue broker to NATS."
    )
    talk(daemon, "later", "Decide again.", reversal, day=9)
    assert reversal in asked(daemon, "glaze queue broker")["text"]


def test_what_every_session_says_is_routine_in_any_language(daemon):
    order, done = "vie muutokset varastoon", "Muutokset on viety varastoon"
    talk(daemon, "s0", order, f"{done}.", "Miksi uuni kuumenee?", "Uuni kuumenee, koska termopari viivästyy.")
    assert done in asked(daemon, order, wing="kiln")["text"]
    for number in range(1, FEWEST_SESSIONS):
        talk(daemon, f"s{number}", order, f"{done}, erä {number}.")
    quiet = asked(daemon, order, wing="kiln")
    assert quiet["text"] == "" and "routine" in quiet["reasons"][0]["why"]
    for prompt in ("miksi uuni kuumenee", "termopari"):
        assert "viivästyy" in asked(daemon, prompt, wing="kiln")["text"], prompt


def test_a_question_gets_the_part_of_a_long_answer_that_bears_on_it(daemon):
    talk(daemon, "s", "Look the studio over.", f"{'The shelves are tidy. ' * 80}\n\n{CAUSE}")
    assert CAUSE in asked(daemon)["text"]


def test_a_question_gets_more_of_each_passage_than_a_task(daemon):
    for day, part in enumerate(("damper", "relay", "door"), 1):
        talk(daemon, part, "Look.", f"{CAUSE} {f'The {part} is sound. ' * 15}So spare the {part}.", day=day)
    assert asked(daemon)["text"].count("So spare the") == 3
    for prompt in ("Make the kiln controller keep to its ramp.", "Can you tune the kiln controller's ramp?"):
        task = asked(daemon, prompt)["text"]
        assert task.count(CAUSE) == 3 and "So spare the" not in task, prompt


def test_a_question_in_everyday_words_is_routine_only_if_vague_or_asked_again(embedding_daemon):
    daemon, chore = embedding_daemon, "Is the kiln firing logged?"
    talk(daemon, "old", "The ramp is off.", CAUSE)
    for number in range(FEWEST_SESSIONS):
        talk(daemon, f"s{number}", chore, f"Logged kiln firing {number}: controller, ramp and overshoot.")
    daemon("sync", embeddings=True)
    assert CAUSE in asked(daemon, wing="kiln")["text"]
    for prompt in ("is this kiln firing logged?", "Why did that overshoot?"):
        assert asked(daemon, prompt, wing="kiln")["text"] == "", prompt


def test_tool_output_does_not_answer_a_question_by_its_everyday_words(embedding_daemon, home):
    daemon = embedding_daemon
    for number in range(FEWEST_SESSIONS):
        talk(daemon, f"s{number}", "Go on.", f"Shelf {number} is safe. I can delete the glaze order later.")
    ClaudeWork("listing", cwd="/src/kiln").run("man rm", "It is safe to delete a link.").write(home)
    daemon("sync", embeddings=True)
    assert "a link" in asked(daemon, "Is it safe to delete a link?")["text"]
    assert "a link" not in asked(daemon, "Is it safe to delete?")["text"]


def test_each_item_and_the_best_miss_have_a_reason(daemon):
    def reasons(query=QUESTION, **params):
        return [(each["served"], each["why"]) for each in asked(daemon, query, **params)["reasons"]]

    talk(daemon, "old", QUESTION, CAUSE)
    miss = daemon("remember", text="The wheelchair ramp needs paint.")["id"]
    assert daemon("context", query=QUESTION)["reasons"] == []
    (_, weak), (served, concluded) = reasons(session="new")
    assert served and "concludes an exchange" in concluded and "too weakly: evidence 0." in weak
    assert miss in daemon("audit", method="context")["items"][0]["ids"]
    assert reasons(session="new")[1] == (False, "This session was served it already.")
    assert reasons(max_tokens=10)[1] == (False, "It did not fit into `max_tokens`.")
    assert reasons("thanks") == [(False, "The prompt is small talk, so nothing was searched for.")]
    assert reasons(user="guest") == []


def test_the_story_says_which_of_its_reasons_holds(daemon):
    talk(daemon, "old", QUESTION, CAUSE)
    pinned = daemon("remember", text="Fire at cone six.", wing="kiln", pinned=True)["id"]
    other = daemon("remember", text="The shelves are cordierite.", wing="kiln")["id"]
    reasons = daemon("context", wing="kiln", layers=["L1"], explain=True)["reasons"]
    why = {each["id"]: each["why"] for each in reasons}
    assert why.pop(pinned) == "It is pinned."
    assert why.pop(other) == "It is among the most salient memories."
    assert set(why.values()) == {"It is where an earlier session left off."}


def test_a_heading_names_the_files_edited_and_those_that_changed_since(daemon, home):
    log = ClaudeWork("ramp").say(QUESTION).edit("/src/kiln/ramp.py").edit("/src/kiln/probe/main.py")
    log.say(f"{CAUSE} See `limits.toml` and main.py.", "assistant").write(home)
    later = ClaudeWork("later", second=30).say("Tidy up.").edit("/src/kiln/limits.toml")
    later.edit("/src/kiln/fan/main.py").edit("/src/kiln/ramp.py", error="No such text").write(home)
    ClaudeWork("elsewhere", cwd="/src/loom", second=50).say("Weave.").edit("ramp.py").write(home)
    daemon("sync")
    assert "| edited main.py, ramp.py | changed since: limits.toml\n" in asked(daemon)["text"]


def test_new_work_gets_the_session_that_edited_its_files(daemon, home):
    talk(daemon, "old", QUESTION, CAUSE)
    for second, name in enumerate(("damper", "fan", "door")):
        log = ClaudeWork(name, second=10 * second).say("Go on.").edit("/src/kiln/setup.cfg")
        log.edit(f"/src/kiln/parts/{name}_relay.py").say(f"Debounced, take {second}.", "assistant").write(
            home
        )
    daemon("sync")
    plan = f"{QUESTION} {'Then wait. ' * 100} Edit setup.cfg and parts/fan_relay.py. {'Then wait. ' * 100}"
    text = asked(daemon, plan)["text"]
    assert CAUSE in text and "take 1." in text and text.count("Debounced") == 1


def test_only_a_memory_that_someone_kept_interrupts_routine_on_a_loose_match(daemon, home):
    ClaudeWork("old").say("Always use the plaster bench to wedge clay in this project.").write(home)
    daemon("sync")
    (memory,) = daemon.all("list", kind="memory")
    prompt = "wedge clay sweep floor mop"
    for number in range(FEWEST_SESSIONS):
        talk(daemon, f"s{number}", prompt, *(f"Batch {number}.{n}" for n in range(20)))
    assert asked(daemon, prompt, wing="kiln")["ids"] == []
    daemon("update", id=memory["id"], pinned=True)
    assert asked(daemon, prompt, wing="kiln")["ids"] == [memory["id"]]
