"""`tallboy setup`: wires Tallboy into the agents, by editing their files and never by running them."""

from tallboy_agents.hosts.agents import ClaudeCode, Codex, GeminiCli
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.openclaw import OpenClaw

HOSTS: dict[str, type[Host]] = {host.name: host for host in (ClaudeCode, Codex, GeminiCli, OpenClaw)}


def installed() -> list[Host]:
    return [host for declared in HOSTS.values() if (host := declared()).is_installed()]
