"""`tallboy daemon install`: has the system start the daemon at login, and again if it fails."""

import getpass
import os
import plistlib
import subprocess
import sys
from pathlib import Path

from tallboy import lifecycle
from tallboy.errors import Unavailable
from tallboy_agents import launcher

MANAGER_SECONDS = 60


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

    def __init__(self) -> None:
        self.file = Path(launcher.folder("XDG_CONFIG_HOME", "~/.config"), "systemd", "user", self.UNIT)

    def definition(self) -> str:
        environment = (
            f"Environment={_quoted(f'{name}={value}')}" for name, value in launcher.carried().items()
        )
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
        _manager("systemctl", "--user", "restart", self.UNIT)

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


def _quoted(text: str) -> str:
    """One word of a unit file, in which `%` would begin a specifier."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"})
    return f'"{text.translate(escapes)}"'


class Launchd:
    LABEL = "local.tallboy.daemon"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"
        self.domain = f"gui/{os.getuid()}"

    def definition(self) -> str:
        agent = {
            "Label": self.LABEL,
            "ProgramArguments": [launcher.program(), "daemon", "run"],
            "EnvironmentVariables": launcher.carried(),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
        return plistlib.dumps(agent).decode()

    def check(self) -> None:
        _manager("launchctl", "print", self.domain)

    def start(self) -> None:
        self._unload()
        _manager("launchctl", "bootstrap", self.domain, str(self.file))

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
