"""What hooks and `doctor` make of a paused agent, an excluded project, and a project in two wings."""

from tallboy_agents import doctor
from tests.agents.test_hook import hook, prompt, start, told
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.git import clone


def warnings():
    return " ".join(
        f"{check.detail} {check.remedy}" for check in doctor.checks() if check.outcome == "warning"
    )


def test_a_paused_agent_is_reported_to_its_own_sessions_and_by_doctor(daemon):
    daemon("pause", agent="codex")
    assert "`tallboy resume --agent codex`" in hook("codex", event=start())["systemMessage"]
    assert "systemMessage" not in hook("claude-code", event=start())
    assert "`tallboy resume --agent codex`" in warnings()


def test_hooks_serve_only_the_identity_in_an_excluded_project(daemon, home):
    daemon("identity", text="Kim fires pots.")
    for name in ("marked", "named", "open"):
        daemon.say(name, f"The celadon of {name} crazes above cone ten.", cwd=str(home / name / "app"))
    daemon("set_wing", path=str(home / "marked"), excluded=True)
    daemon.restart(KEYWORDS_ONLY + '[recording]\nexclude = ["~/named"]\n')
    for name in ("marked", "named", "open"):
        cwd = home / name / "app"
        answer = told(hook("codex", event=prompt(cwd, "At which cone does the celadon craze?")))
        opening = told(hook("codex", event=start(cwd) | {"session_id": name + " again"}))
        assert "Kim" in opening
        assert ("celadon" in answer, "celadon" in opening) == (name == "open",) * 2
        assert daemon.found("celadon", cwd=str(cwd), wing=".")


def test_doctor_offers_to_merge_wings_of_one_remote_but_not_a_private_one(daemon, home):
    for name in ("kiln", "my copy", "secret"):
        daemon.say(name, *["hello"] * (1 + (name == "kiln")), cwd=str(clone(home / name)))
    daemon("set_wing", wing="secret", private=True)
    for name in ("kiln", "my copy", "secret"):
        daemon("remember", text="x", cwd=str(clone(home / name, "https://forge.example/pots/kiln")))
    assert "`tallboy merge-wings 'my copy' kiln`" in (said := warnings())
    assert "secret" not in said
    assert len(daemon.all("wings")) == 3
