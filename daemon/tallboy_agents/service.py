"""`tallboy daemon install`: has the system start the daemon at login, and again if it fails."""

import contextlib
import getpass
import os
import plistlib
import re
import subprocess
import sys
import time
from pathlib import Path

from tallboy import lifecycle, settings
from tallboy.errors import SettingsError, Unavailable
from tallboy_agents import launcher

MANAGER_SECONDS = 60
UNLOAD_SECONDS = 15
"""launchd refuses to load an agent again while the old one is still being taken down."""
POLL_SECONDS = 0.2


def variables() -> dict[str, str]:
    """What the service gets of this environment. Its file is printed and shared, so never a password."""
    network = {name: os.environ.get(name, "") for name in launcher.NETWORK_VARIABLES}
    carried = launcher.carried((*launcher.FOLDER_VARIABLES, *launcher.CERTIFICATE_VARIABLES))
    return carried | {name: value for name, value in network.items() if value and "@" not in value}


def secrets_left_out() -> list[str]:
    """The names of the variables that the daemon needs but that hold a password or a key."""
    names = [name for name in launcher.NETWORK_VARIABLES if "@" in os.environ.get(name, "")]
    with contextlib.suppress(SettingsError):  # The daemon and `doctor` report that.
        names += filter(None, [settings.load().embedding.api_key_variable])
    return names


def _manager(*command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=MANAGER_SECONDS, stdin=subprocess.DEVNULL
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 1, "", getattr(error, "strerror", None) or str(error))
    if check and done.returncode:
        raise Unavailable(
            f"`{' '.join(command)}` failed: {done.stderr.strip().rstrip('.')}. Where there is no service "
            "manager for your user, run `tallboy daemon start` from cron (@reboot) or your shell's profile."
        )
    return done


class Systemd:
    UNIT = "tallboy.service"
    GIVING_SECRETS = "with `systemctl --user edit tallboy`, in an EnvironmentFile that only you can read"

    def __init__(self) -> None:
        self.file = Path(launcher.folder("XDG_CONFIG_HOME", "~/.config"), "systemd", "user", self.UNIT)

    def definition(self) -> str:
        environment = (f"Environment={_quoted(f'{name}={value}')}" for name, value in variables().items())
        lines = [
            "[Unit]",
            "Description=Tallboy, a local memory for AI agents",
            "StartLimitIntervalSec=300",
            "StartLimitBurst=10",
            "",
            "[Service]",
            f"ExecStart={_quoted(launcher.program())} daemon run",
            *environment,
            "Restart=on-failure",
            "RestartSec=5",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def check(self) -> None:
        _manager("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        self.check()
        _manager("systemctl", "--user", "enable", self.UNIT)
        self.restart()

    def restart(self) -> None:
        _manager("systemctl", "--user", "restart", self.UNIT)

    def pid(self) -> int | None:
        shown = _manager("systemctl", "--user", "show", "--property=MainPID", self.UNIT, check=False)
        return _number(r"MainPID=(\d+)", shown.stdout)

    def remove(self) -> None:
        _manager("systemctl", "--user", "disable", "--now", self.UNIT)
        self.file.unlink()
        self.check()

    def advice(self) -> str | None:
        shown = _manager("loginctl", "show-user", str(os.getuid()), "--property=Linger", check=False)
        if "Linger=yes" in shown.stdout:
            return None
        return (
            f"To keep it running while you are logged out, run `loginctl enable-linger {getpass.getuser()}`."
        )


def _number(pattern: str, text: str) -> int | None:
    return (int(found[1]) or None) if (found := re.search(pattern, text)) else None


def _quoted(text: str) -> str:
    """One word of a unit file, in which `%` would begin a specifier."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"})
    return f'"{text.translate(escapes)}"'


class Launchd:
    LABEL = "local.tallboy.daemon"
    GIVING_SECRETS = "with `launchctl setenv NAME VALUE` after each login"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"
        self.domain = f"gui/{os.getuid()}"

    def definition(self) -> str:
        agent = {
            "Label": self.LABEL,
            "ProgramArguments": [launcher.program(), "daemon", "run"],
            "EnvironmentVariables": variables(),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
        return plistlib.dumps(agent).decode()

    def check(self) -> None:
        _manager("launchctl", "print", self.domain)

    def start(self) -> None:
        self._unload()
        deadline = time.monotonic() + UNLOAD_SECONDS
        load = ("launchctl", "bootstrap", self.domain, str(self.file))
        while _manager(*load, check=time.monotonic() > deadline).returncode:
            time.sleep(POLL_SECONDS)

    def restart(self) -> None:
        _manager("launchctl", "kickstart", "-k", f"{self.domain}/{self.LABEL}")

    def pid(self) -> int | None:
        shown = _manager("launchctl", "print", f"{self.domain}/{self.LABEL}", check=False)
        return _number(r"\bpid = (\d+)", shown.stdout)

    def remove(self) -> None:
        self._unload()
        self.file.unlink()

    def _unload(self) -> None:
        _manager("launchctl", "bootout", f"{self.domain}/{self.LABEL}", check=False)  # It may not be loaded.

    def advice(self) -> str | None:
        return None


def of_this_system() -> Systemd | Launchd:
    return Launchd() if sys.platform == "darwin" else Systemd()


def install(service: Systemd | Launchd) -> None:
    service.check()  # First, so that a system without a manager keeps its running daemon.
    service.file.parent.mkdir(parents=True, exist_ok=True)
    service.file.write_text(service.definition())
    lifecycle.stop()  # It holds the lock that the service's daemon needs.
    try:
        service.start()
    except Unavailable:
        lifecycle.start()
        raise


def is_for_this_store(service: Systemd | Launchd) -> bool:
    """Whether the service is installed, and runs the daemon that this environment's clients find."""

    def place(definition: str) -> list[str]:
        names = "|".join(launcher.SOCKET_VARIABLES)
        return re.findall(rf'(?:Environment="|<key>)(?:{names})(?:=|</key>\s*).*', definition)

    installed = service.file
    return installed.is_file() and place(installed.read_text(errors="replace")) == place(service.definition())


def restart(service: Systemd | Launchd) -> None:
    """Has the manager start the daemon, and waits until that holds the store."""
    service.restart()
    deadline = time.monotonic() + lifecycle.START_SECONDS
    while not lifecycle.running_pid() and service.pid() and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    if lifecycle.running_pid() is None:
        raise Unavailable("its daemon did not start.")
