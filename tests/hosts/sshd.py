"""A real sshd on loopback, whose one account is a machine of the test, and an ssh that knows only scratch files."""

import os
import shlex
import socket
import subprocess

from tests.hosts.isolation import HOSTS, require_isolation
from tests.support.daemon import eventually

OPENSSH = HOSTS / "openssh" / "bin"
ACCOUNT = "potter"


class Sshd:
    """`ssh desk` reaches it, once `folder / "bin"` leads the PATH."""

    def __init__(self, folder):
        require_isolation()
        self.folder, self.process = folder, None
        (folder / "bin").mkdir(parents=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.trust(self.new_key("host"))
        self.new_key("user")
        self.authorise()
        (folder / "ssh_config").write_text(
            f"Host *\nHostName 127.0.0.1\nPort {self.port}\nUser {ACCOUNT}\nHostKeyAlias desk\n"
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUpdateHostKeys no\n"
            f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
        )
        # ssh finds its settings through the system's accounts, whatever HOME says.
        self.ssh = folder / "bin" / "ssh"
        self.ssh.write_text(f'#!/bin/sh\nexec {shlex.quote(str(OPENSSH))}/ssh -F {folder}/ssh_config "$@"\n')
        self.ssh.chmod(0o700)

    def new_key(self, name):
        """Returns its public half."""
        subprocess.run(
            [OPENSSH / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", self.folder / name],
            check=True,
        )
        return (self.folder / f"{name}.pub").read_text()

    def trust(self, host_key):
        (self.folder / "known_hosts").write_text(host_key and f"desk {host_key}")

    def authorise(self, options=""):
        (self.folder / "authorized_keys").write_text(
            f"{options} {(self.folder / 'user.pub').read_text()}".lstrip()
        )

    def start(self, variables):
        """Every login gets these `variables`, of which HOME is the account's own."""
        folder = self.folder
        (folder / "passwd").write_text(f"{ACCOUNT}:*:1000:1000::{variables['HOME']}:/bin/bash\n")
        forced = " ".join(f"{name}={value}" for name, value in variables.items())
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {folder}/authorized_keys\nPasswordAuthentication yes\nPermitUserRC no\n"
            f"PerSourcePenalties no\nSetEnv {forced} PATH=/usr/bin:/bin\n"
        )
        # It sees only the scratch account and no profile of the system's, and runs without root's rights.
        inside = (
            'mount --bind "$0" /etc/passwd && mount --bind /dev/null /etc/profile && '
            'exec unshare --map-user=1000 --map-group=1000 "$@"'
        )
        server = [OPENSSH / "sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
        self.process = subprocess.Popen(
            ["unshare", "--mount", "--map-root-user", "sh", "-c", inside, folder / "passwd", *server],
            env={"PATH": os.defpath},
            stdin=subprocess.DEVNULL,
        )
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
