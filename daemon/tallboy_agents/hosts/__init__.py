"""`tallboy setup`: wires Tallboy into the agents, by editing their files and never by running them."""

from tallboy.agents import AGENTS
from tallboy_agents.hosts import table
from tallboy_agents.hosts.agents import Codex, GeminiCli
from tallboy_agents.hosts.claude_code import ClaudeCode
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.openclaw import OpenClaw

NAMES = [agent.name for agent in AGENTS if agent.folder or agent.name == "openclaw"]


def known() -> dict[str, Host]:
    return {host.name: host for host in (ClaudeCode(), Codex(), GeminiCli(), OpenClaw(), *table.hosts())}


def installed() -> list[Host]:
    return [host for host in known().values() if host.is_installed()]
