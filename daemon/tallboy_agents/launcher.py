"""How another program starts this Tallboy: which file, and with which environment."""

import os
import sys
from importlib import metadata

from tallboy.agents import AGENTS

SOCKET_VARIABLES = ("TALLBOY_HOME", "TALLBOY_SOCKET", "XDG_DATA_HOME")
"""These decide which daemon a client finds."""
FOLDER_VARIABLES = (
    *SOCKET_VARIABLES, "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE",
    *dict.fromkeys(name for agent in AGENTS for name in agent.variables if not name.startswith("XDG_")),
)  # fmt: skip
"""These decide where a daemon finds its store, settings and model, and the agents' logs."""
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
NETWORK_VARIABLES = (*PROXY_VARIABLES, *map(str.lower, PROXY_VARIABLES), "HF_ENDPOINT", "HF_HUB_OFFLINE")
"""With the certificates, these decide how a daemon reaches the model's hub or an embedding server."""


def program() -> str:
    """The `tallboy` of this installation, in full, because an agent's or a service's PATH may lack it."""
    # By the installer's own record: the folder differs with --user and --prefix, and under the dashboard
    # sys.argv names a module.
    recorded = (file.locate() for file in metadata.files("tallboy") or () if file.name == "tallboy")
    return os.path.abspath(next(filter(os.path.isfile, map(str, recorded)), sys.argv[0]))


def folder(variable: str, default: str = "") -> str:
    """The absolute path in an environment variable, or else `default`."""
    value = os.environ.get(variable) or default
    return value and os.path.abspath(os.path.expanduser(value))


def carried(variables: tuple[str, ...] = FOLDER_VARIABLES) -> dict[str, str]:
    """Those of `variables` that are set here, for a process that will not inherit them."""
    # A relative XDG path is ignored by its specification, so it must not become an absolute one.
    heeded = (name for name in variables if name[:4] != "XDG_" or os.path.isabs(os.environ.get(name, "")))
    return {name: value for name in heeded if (value := folder(name))}
