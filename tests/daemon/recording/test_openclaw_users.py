import pytest

from tallboy.settings import OpenClaw, Settings
from tallboy_daemon.recording.openclaw_users import user_for

MAIN = "agent:main:main"
ALICE = "agent:main:telegram:direct:1"
STRANGER = "agent:main:telegram:direct:12"
SUBAGENT = "agent:main:subagent:a"
SETTINGS = Settings(user="owner", openclaw=OpenClaw(users={ALICE: "alice", "hook:public": "guests"}))


@pytest.mark.parametrize(
    "keys",
    [
        [],
        [""],
        ["main"],
        [MAIN],
        ["agent:work:main"],
        ["cron:1"],
        ["hook:1"],
        ["agent:main:cron:1:run:2"],
        ["agent:main:explicit:notes"],
    ],
)
def test_main_cron_hook_and_keyless_sessions_are_the_owners(keys):
    assert user_for(keys, SETTINGS) == "owner"


@pytest.mark.parametrize(
    "key",
    [
        STRANGER,
        "agent:main:irc:direct:main",
        "agent:main:irc:cron:1",
        "agent:main:irc:explicit:1",
        "agent:main:mainframe",
        f"{MAIN}\n",
        SUBAGENT,
    ],
)
def test_every_other_key_is_its_own_user(key):
    assert user_for([key], SETTINGS) == key


@pytest.mark.parametrize(
    ("keys", "user"),
    [
        ([ALICE], "alice"),
        (["hook:public"], "guests"),
        ([SUBAGENT, MAIN], "owner"),
        ([SUBAGENT, ALICE], "alice"),
        (["agent:work:subagent:b", SUBAGENT, STRANGER], STRANGER),
        (["agent:work:subagent:b", SUBAGENT], SUBAGENT),
        (["cron:1", STRANGER], STRANGER),
        ([STRANGER, MAIN], STRANGER),
    ],
)
def test_settings_map_keys_and_spawned_sessions_inherit(keys, user):
    assert user_for(keys, SETTINGS) == user


@pytest.mark.parametrize("name", ["owner", "alice"])
def test_a_key_that_spells_a_users_name_is_not_that_user(name):
    assert user_for([name], SETTINGS) == f"openclaw:{name}"
