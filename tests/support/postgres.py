"""A real PostgreSQL in a scratch folder, by default on a Unix socket only. `make test-hub` installs it."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.support.daemon import eventually

INSTALLED = Path(__file__).parents[2] / ".hosts" / "postgres"
PORT = 54329
"""It only names the socket, in a folder of our own."""
ACCESS = "local all guarded scram-sha-256\nlocal all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"


class Postgres:
    def __init__(self, **settings):
        assert (INSTALLED / "bin" / "postgres").exists(), "PostgreSQL is not installed; run `make test-hub`"
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp")).resolve(), None
        self.data, self.log, self._bin, self._as = (
            self.folder / "data",
            self.folder / "log",
            INSTALLED.resolve() / "bin",
            {},
        )
        self._settings = {"port": PORT, "fsync": "off", "shared_buffers": "32MB", **settings}

    def __enter__(self):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        assert self._run("initdb", *options).wait() == 0, self.log.read_text()
        (self.data / "pg_hba.conf").write_text(ACCESS)
        return self.start()

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        with self.log.open("a") as log:
            command = [self._bin / program, "-D", self.data, *arguments]
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, env={}, **self._as)

    def start(self):
        settings = {
            "listen_addresses": "",
            "unix_socket_directories": self.folder,
            **self._settings,
        }
        self.process = self._run("postgres", *(f"--{name}={value}" for name, value in settings.items()))
        eventually(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(psycopg.OperationalError):
            return self.sql("postgres", "postgres", "SELECT 1")

    def crash(self):
        """Every process ends where it is, with no checkpoint. The next start recovers from the WAL."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(60)
            self.process = None

    def client(self, program, role, database, *arguments):
        """Runs one of PostgreSQL's programs, with no variables that could lead it elsewhere."""
        command = [self._bin / program, "--dbname", self.url(role, database), *arguments]
        subprocess.run(command, env={}, check=True)

    def url(self, role, database):
        return f"postgresql://{role}@{quote(str(self.folder), safe='')}:{self._settings['port']}/{database}"

    def connect(self, role, database):
        return psycopg.connect(self.url(role, database), autocommit=True)

    def sql(self, role, database, statement, params=None):
        """Its rows, or how many it changed."""
        with self.connect(role, database) as connection:
            cursor = connection.execute(statement, params)
            return cursor.fetchall() if cursor.description else cursor.rowcount


def prefix():
    """Where to install it. Root's server runs as `nobody`, who may not reach the checkout, and it cannot be moved."""
    INSTALLED.parent.mkdir(exist_ok=True)
    if INSTALLED.is_symlink():
        INSTALLED.unlink()
    if os.geteuid() or all(each.stat().st_mode & 0o001 for each in INSTALLED.resolve().parents):
        return INSTALLED
    (outside := Path(tempfile.mkdtemp(prefix="tallboy-postgres-", dir="/var/tmp"))).chmod(0o755)
    INSTALLED.symlink_to(outside / "postgres")
    return outside / "postgres"


if __name__ == "__main__":
    print(prefix())
