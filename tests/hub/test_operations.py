"""A hub that is down, killed, restored or not set up."""

import contextlib
import json
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tallboy.errors import Unavailable
from tests.support.cli import run
from tests.support.daemon import eventually
from tests.support.postgres import INSTALLED, Postgres

pytestmark = pytest.mark.hub


def test_twenty_members_write_at_once_and_the_server_is_killed_in_between(team):
    members = [team.join(f"m{number}") for number in range(20)]
    rounds, lines = 3, 4

    def write(member):
        failures = 0
        for round in range(rounds):
            member.say("s", *(f"{member.name} says {round}.{line}" for line in range(lines)), wing="shop")
            while True:
                with contextlib.suppress(Unavailable):
                    member("exchange")
                    break
                failures += 1
                eventually(lambda: team.server.process)
        return failures

    def count():
        return team.sql("owner", "SELECT count(*) FROM tallboy.drawers")[0][0]

    with ThreadPoolExecutor(len(members)) as pool:
        with team.server.connect("owner", team.database) as holder:
            writing = pool.map(write, members)
            eventually(count)
            # So that the kill is sure to find transactions open.
            holder.execute("BEGIN; SELECT FROM tallboy.wings FOR UPDATE")
            eventually(lambda: team.sql("owner", "SELECT FROM pg_locks WHERE NOT granted"))
            team.server.crash()
            holder.close()
        team.server.start()
        assert sum(writing)
        list(pool.map(lambda member: member("exchange"), members))

    said = [
        f"{each.name} says {round}.{line}"
        for each in members
        for round in range(rounds)
        for line in range(lines)
    ]
    assert count() == len(said)
    for member in members:
        items = member.all("list", limit=1000)
        assert sorted(item["text"] for item in items) == sorted(said)
        assert all(item["text"].split()[0] == (item["author"] or member.name) for item in items)


def test_a_change_that_commits_late_is_not_passed_over(team):
    ana, bo = team.join("ana"), team.join("bo")
    team.admin("grant", "cy", "shop")
    ana.say("s1", "kiln", wing="shop")
    late = json.dumps(
        {
            "record": "memory",
            "user": "cy",
            "id": "m",
            "room": "semantic",
            "time": "2026-01-01T00:00:00Z",
            "text": "late kiln",
        }
    )
    with ThreadPoolExecutor() as pool, team.server.connect("cy", team.database) as cy, cy.transaction():
        cy.execute(
            "INSERT INTO tallboy.entries (wing, key, kind, record) VALUES ('shop', 1, 'memory', %s)", (late,)
        )
        sending = pool.submit(ana, "exchange")
        eventually(lambda: sending.done() or team.sql("owner", "SELECT FROM pg_locks WHERE NOT granted"))
        bo("exchange")
    bo("exchange")
    assert sorted(bo.found("kiln")) == ["kiln", "late kiln"]


def test_a_hub_that_is_down_stops_nothing_and_the_receipt_waits_for_it(team):
    ana = team.join("ana")
    ana.say("s1", "kiln marmalade", wing="shop")
    ana("exchange")
    team.server.crash()
    ana.say("s1", "kiln quince", wing="shop")
    receipt = ana("forget", text="marmalade")
    assert receipt["waiting"] == receipt["unsearched"] == ["hub"] and len(ana.found("kiln")) == 2
    for call in (lambda: ana("exchange"), lambda: ana.found("kiln", team=True)):
        with pytest.raises(Unavailable, match="hub failed: connection"):
            call()
    assert ana("hub")["error"]
    team.server.start()
    ana("exchange")
    assert "quince" in team.held() and "marmalad" not in team.held() and not ana("hub")["last_error"]


def test_a_hub_that_is_restored_loses_nothing_and_brings_nothing_back(team, tmp_path):
    ana, bo = team.join("ana"), team.join("bo")
    ana.say("s1", "kiln marmalade", "kiln quince", wing="shop")
    team.exchange(ana, bo)
    team.server.client("pg_dump", "owner", team.database, "--format=custom", "--file", tmp_path / "dump")
    ana("forget", ids=[ana("search", query="marmalade")["hits"][0]["id"]])
    ana.say("s1", "kiln medlar", wing="shop")
    team.exchange(ana, bo)
    team.sql("owner", "DROP SCHEMA tallboy CASCADE")
    # As a managed service has it done: by the owner, and without the privileges.
    bare = ("--no-owner", "--no-privileges", "--no-comments")
    team.server.client("pg_restore", "owner", team.database, *bare, tmp_path / "dump")
    assert "tallboy hub init" in " ".join(run("doctor", code=1).stdout.split())
    team.admin("init")

    bo("exchange")
    assert "marmalade" in team.held() and not bo.holds("marmalade") and not bo.found("marmalade", team=True)
    team.exchange(ana, bo)
    assert "marmalade" not in team.held() and sorted(bo.found("kiln")) == ["kiln medlar", "kiln quince"]


def test_a_password_reaches_no_log_status_or_error(team):
    team.sql("postgres", "CREATE ROLE guarded LOGIN PASSWORD 'right-hush'")
    member, url = team.join("guarded"), team.url("guarded")
    told = []
    for password in ("wrong-hush", "with@hush", "with/hush", "with%zzhush", "with hush"):
        team.set(member, url=url.replace("guarded@", f"guarded:{password}@"))
        for command in (
            ("exchange",),
            ("doctor",),
            ("search", "--team", "x"),
            ("hub", "init", "--url", member.table["url"]),
        ):
            told.append(run(*command, code=1).output)
        told += [run("hub", "status").output, str(member("hub")), str(member("status"))]
    assert "password authentication failed" in told[0]
    assert "hush" not in "".join(told) + (member.data / "tallboy.log").read_text()

    (passwords := member.home / ".pgpass").write_text("*:*:*:guarded:right-hush\n")
    passwords.chmod(0o600)
    team.set(member, url=url)
    assert member("hub")["member"] == "guarded"


def test_doctor_names_a_missing_extension_or_schema_with_the_remedy(team):
    team.join("ana")
    team.sql("owner", "UPDATE tallboy.about SET version = 99")
    assert (
        "Upgrade Tallboy" in run("doctor", code=1).stdout and "Upgrade" in team.admin("init", code=1).stderr
    )
    team.sql("owner", "DROP SCHEMA tallboy CASCADE")
    assert "tallboy hub init" in run("doctor", code=1).stdout
    team.sql("postgres", "DROP EXTENSION vector")
    assert "CREATE EXTENSION vector" in " ".join(run("doctor", code=1).stdout.split())
    assert "CREATE EXTENSION vector" in team.admin("init", code=1).stderr


def test_a_member_joins_over_tls_with_an_odd_password_and_a_url_that_fails_is_not_saved(machines, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    password, ana = "hush@:/#?% 'é\\", machines("ana")
    ana.say("s1", "kiln", wing="shop")
    with Postgres(listen_addresses="127.0.0.1", port=port) as server:
        key, certificate = server.data / "server.key", server.data / "server.crt"
        request = "req -x509 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1".split()  # noqa: SIM905
        subprocess.run(
            [INSTALLED / "bin" / "openssl", *request, "-keyout", key, "-out", certificate], check=True
        )
        shutil.chown(key, server.data.owner())
        for statement in ("ALTER SYSTEM SET ssl = on", f"CREATE ROLE ana LOGIN PASSWORD $${password}$$"):
            server.sql("postgres", "postgres", statement)
        server.crash()
        server.start()
        for command in (("init",), ("grant", "ana", "shop")):
            run("hub", *command, "--url", server.url("postgres", "postgres"))

        def share(login, trust=f"&sslrootcert={certificate}", host="127.0.0.1", code=1):
            url = f"postgresql://{login}@{host}:{port}/postgres?sslmode=verify-full{trust}"
            return " ".join(run("hub", "share", "shop", "--yes", "--url", url, code=code).output.split())

        login = f"ana:{quote(password, safe='')}"
        refusals = {
            "root.crt": share(login, trust=""),
            "must look like": share(login, host="a..b"),
            "~/.pgpass, which": share("ana"),
            "authentication failed": share(f"{login}x"),
        }
        assert all(cause in told and "would get" not in told for cause, told in refusals.items()), refusals
        assert "[hub]" not in (ana.data / "config.toml").read_text()
        told = [*refusals.values(), share(login, code=0), run("hub", "status").output]
        assert "1 of yours on the hub" in told[-1]
    told += [run("exchange", code=1).output, run("doctor", code=1).output, str(ana("hub")), str(ana("audit"))]
    assert "hush" not in "".join(told) + (ana.data / "tallboy.log").read_text()


def test_another_url_does_not_take_the_shared_wings_along_unasked(team):
    ana = team.join("ana")
    team.admin("grant", "bo", "shop")
    assert "another hub or role" in run("hub", "follow", "pay", "--url", team.url("bo"), code=1).stderr
    assert (ana.data / "config.toml").read_text() == ana.config
    run("hub", "follow", "pay", "--url", team.url("ana") + "?connect_timeout=20")
