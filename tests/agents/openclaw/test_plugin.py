"""The plugin under Node, against a real daemon. tests/hosts/ runs it inside the real OpenClaw."""

import contextlib
import json
import os
import shutil
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from tallboy import __version__, paths
from tallboy_agents.hosts.openclaw import PLUGIN
from tallboy_agents.workspace.stubs import NotesFile
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.remnants import in_files
from tests.support.work_logs import ClaudeWork

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="the OpenClaw plugin needs Node.js")

MAIN = "agent:main:main"
STRANGER = "agent:main:telegram:direct:7"
SUBAGENT = "agent:main:subagent:1"
FACT = "The staging cluster is called heron."
PROMPT = "before_prompt_build", {"prompt": "What is the staging cluster called?"}
SEARCH = "tallboy_search", {"query": "staging cluster"}


def plugin(*steps, key=MAIN, parents=None, config=None):
    ctx = {"sessionKey": key, "sessionId": f"session of {key}", "workspaceDir": os.environ["HOME"]}
    config = {"timeoutMs": 10_000} if config is None else config
    given = json.dumps({"config": config, "parents": parents or {}, "ctx": ctx, "steps": steps})
    command = ["node", Path(__file__).with_name("host.mjs"), PLUGIN / "index.js"]
    done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def text(answer):
    return answer["content"][0]["text"]


@contextlib.contextmanager
def impostor(path, reply):
    """Something on the socket that gives every request the same reply; None is to say nothing."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(json.loads(self.rfile.readline())["params"])
            self.rfile.read() if reply is None else self.wfile.write(reply)

    requests = []
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


def test_the_manifest_names_every_tool_and_dalis_keep_their_arguments():
    [tools] = plugin(("tools", None))
    assert list(tools) == json.loads((PLUGIN / "openclaw.plugin.json").read_text())["contracts"]["tools"]
    arguments = {name: list(tool["parameters"]["properties"]) for name, tool in tools.items()}
    assert arguments["dali_search"] == ["query", "limit", "type", "project"]
    assert arguments["dali_store"] == ["content", "summary", "type", "project", "tags"]


def test_the_tools_about_work_keep_to_the_sessions_user(daemon, home):
    error = "ModuleNotFoundError: No module named 'heron'"
    work = ClaudeWork("work").say(FACT).edit("/src/kiln/a.py").run("pytest", error, 1)
    work.run("pip install heron").run("pytest", "3 passed").write(home)
    daemon("sync")
    asked = {"fix": {"error": error}, "how": {"query": "run the tests"}, "blame": {"path": "a.py"}}
    steps = [(f"tallboy_{name}", given) for name, given in (asked | {"handoff": {"project": "kiln"}}).items()]
    expected = ("pip install heron", "pytest", FACT, FACT)
    for part, own, other in zip(expected, plugin(*steps), plugin(*steps, key=STRANGER), strict=True):
        assert part in text(own) and part not in text(other)
    [stored] = plugin(("tallboy_store", {"content": FACT, "pinned": True}))
    assert daemon("get", id=stored["details"]["id"])["pinned"]


def test_the_plugin_has_the_packages_version():
    assert json.loads((PLUGIN / "package.json").read_text())["version"] == __version__


def test_every_turn_gets_the_daemons_block_since_openclaw_keeps_none(daemon):
    daemon("remember", text=FACT, wing="openclaw")
    block = daemon("context", query=PROMPT[1]["prompt"], wing="openclaw", preview=True)["text"]
    assert FACT in block
    assert plugin(PROMPT, PROMPT) == [{"prependContext": block}] * 2


def test_the_tools_store_search_and_read_with_dalis_results(daemon):
    stored, found, listed, nothing, refused = plugin(
        ("dali_store", {"content": FACT, "type": "decision", "tags": ["ops"]}),
        ("dali_search", {"query": "staging cluster", "limit": 2.5}),
        ("dali_search", {"query": "", "type": "decision"}),
        ("dali_search", {"query": "violin"}),
        ("dali_store", {"content": FACT, "type": "rumour"}),
    )
    [memory] = daemon.all("list")
    assert (memory["wing"], memory["type"], memory["tags"]) == ("openclaw", "decision", ["ops"])
    assert (text(stored), stored["details"]) == (
        f'Memory stored: "{FACT}"',
        {"action": "created", "id": memory["id"]},
    )
    framed = daemon("search", query="staging cluster", framed=True)["framed"]
    assert FACT in framed and text(found) == f"Found 1 memories:\n\n{framed}"
    assert found["details"]["results"][0]["id"] == memory["id"] and FACT in text(listed)
    assert (text(nothing), nothing["details"]) == ("No relevant memories found.", {"count": 0})
    assert refused["details"] == {"error": "store_failed"} and "type" in text(refused)
    read = "tallboy_read", {"id": memory["id"]}
    assert FACT in text(*plugin(read)) and FACT not in text(*plugin(read, key=STRANGER))


def test_each_session_recalls_only_its_own_users_memory(unstarted):
    daemon = unstarted.start(f'{KEYWORDS_ONLY}[openclaw.users]\n"agent:main:signal:direct:1" = "default"')
    daemon("remember", text=FACT, wing="openclaw")
    plugin(("tallboy_store", {"content": "My staging cluster is called egret."}), key=STRANGER)
    assert daemon.found("staging", user=STRANGER) == ["My staging cluster is called egret."]

    def recalled(key, parent=None):
        injected, found = plugin(PROMPT, SEARCH, key=key, parents={key: parent})
        return [{name for name in ("heron", "egret") if name in str(told)} for told in (injected, found)]

    assert recalled(None) == recalled(SUBAGENT, MAIN) == [{"heron"}] * 2
    assert recalled("agent:main:signal:direct:1") == [{"heron"}] * 2
    assert recalled(STRANGER) == recalled(SUBAGENT, STRANGER) == [{"egret"}] * 2
    assert recalled(SUBAGENT) == [set()] * 2


def test_openclaw_is_at_home_in_its_wing_and_sees_no_other_private_one(daemon):
    for wing, name in (("openclaw", "heron"), ("secret", "egret")):
        daemon("remember", text=f"The staging cluster is called {name}.", wing=wing)
        daemon("set_wing", wing=wing, private=True)
    for told in map(str, plugin(PROMPT, SEARCH)):
        assert "heron" in told and "egret" not in told


def test_a_workspace_file_is_injected_only_where_openclaw_does_not_load_it(daemon, home):
    (home / "MEMORY.md").write_text(FACT)
    daemon("remember", text=FACT, wing="openclaw", source=str(home / "MEMORY.md"))
    assert plugin(PROMPT) == [None]
    assert FACT in plugin(PROMPT, key="agent:main:cron:1")[0]["prependContext"]
    NotesFile(home / "MEMORY.md").stub()
    assert FACT in plugin(PROMPT)[0]["prependContext"]


def test_an_incognito_thread_leaves_no_query_behind(daemon):
    plugin(PROMPT, SEARCH, key="agent:main:dashboard:incognito-1")
    assert not in_files(daemon, [b"staging"])


def test_the_query_is_the_users_own_words_and_the_socket_is_where_the_daemon_puts_it(monkeypatch):
    monkeypatch.delenv("TALLBOY_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", "relative/so/ignored")
    sender = 'Sender (untrusted metadata):\n```json\n{"name": "Sam"}\n```\n\n'
    brief = "[Subagent Context] Do the [Subagent Task].\n\n[Subagent Task]\n\nLook"
    brief += "\n\nBegin. Execute the assigned task."
    with impostor(paths.socket_file(), b'{"result": {"text": ""}}\n') as requests:
        plugin(
            ("before_prompt_build", {"prompt": f"{sender}[Thu 2026-04-02 20:53 UTC] Hello"}),
            ("before_prompt_build", {"prompt": brief}),
            (
                "before_prompt_build",
                {"prompt": "all history", "currentUserMessage": "x" + "🎉" * 9000 + " Why?"},
            ),
        )
    both_ends = "x" + "🎉" * 999 + "\ufffd\n\ufffd" + "🎉" * 997 + " Why?"
    assert [request["query"] for request in requests] == ["Hello", "Look", both_ends]


def test_a_socket_path_too_long_for_an_address_is_reached(home):
    (home / ("long" * 30)).symlink_to(home)
    with impostor(str(home / "s"), b'{"result": {"text": "block"}}\n'):
        config = {"socket": f"~/{'long' * 30}/s", "timeoutMs": 10_000}
        assert plugin(PROMPT, config=config) == [{"prependContext": "block"}]


@pytest.mark.parametrize(
    "reply",
    [
        "absent",
        None,
        b"",
        b"\xff rubbish\n",
        b"null\n",
        b'{"result": {"text": 7, "hits": [{"text": "bare"}]}}\n',
    ],
)
def test_without_a_sound_daemon_the_turn_goes_on(reply):
    with contextlib.nullcontext() if reply == "absent" else impostor(paths.socket_file(), reply):
        injected, found = plugin(PROMPT, SEARCH, config={})
    assert injected is None
    assert found["details"] == {"error": "db_unavailable"} and "Carry on" in text(found)
