"""One server for each test process, and a new hub in it for each test."""

import json

import pytest

from tests.support.cli import run
from tests.support.postgres import Postgres
from tests.support.remnants import in_files


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        for role in ("owner", "ana", "bo", "cy", *(f"m{number}" for number in range(20))):
            server.sql("postgres", "postgres", f"CREATE ROLE {role} LOGIN")
        server.sql("postgres", "postgres", "CREATE DATABASE hub OWNER owner")
        yield server


class Team:
    """A hub whose owner is no superuser, and its members' machines."""

    def __init__(self, server, machines):
        self.server, self._machines, self.database = server, machines, "hub"
        self.sql("postgres", "DROP SCHEMA IF EXISTS tallboy CASCADE; CREATE EXTENSION IF NOT EXISTS vector")

    def url(self, role):
        return self.server.url(role, self.database)

    def sql(self, role, statement, params=None):
        return self.server.sql(role, self.database, statement, params)

    def admin(self, *arguments, code=0):
        return run("hub", *arguments, "--url", self.url("owner"), code=code)

    def join(self, role, share=("shop",), follow=(), granted=True, machine=None, config="", **more):
        """Grants the wings, and starts a daemon that exchanges only when asked."""
        for wing in (*share, *follow) if granted else ():
            self.admin("grant", role, wing, *["--read-only"] * (wing in follow))
        member = self._machines(machine or role, config, **more)
        member.base, member.table = member.config, {"url": self.url(role), "automatic": False}
        member.holds = lambda *words: in_files(member, [word.encode() for word in words])
        self.set(member, share=share, follow=follow)
        return member

    def set(self, member, **table):
        member.table |= table
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in member.table.items())
        member.config = f"{member.base}\n[hub]\n{lines}"
        (member.data / "config.toml").write_text(member.config)

    @staticmethod
    def exchange(*members):
        """Twice round, so that each has all."""
        for member in (*members, *members[:-1]):
            member("exchange")

    def held(self):
        """All text that the hub's live rows hold."""
        sql = "SELECT e::text FROM tallboy.entries e UNION ALL SELECT d::text FROM tallboy.drawers d"
        return "\n".join(row for (row,) in self.sql("owner", sql))


@pytest.fixture
def team(postgres, machines):
    if not postgres.process:
        postgres.start()
    made = Team(postgres, machines)
    made.admin("init")
    return made
