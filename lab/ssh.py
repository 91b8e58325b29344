"""A real sshd in a Machine, and a client's configuration that knows nothing of this machine's user."""

import subprocess
from pathlib import Path

from lab.machine import Machine
from lab.waiting import wait_for

SUDO_PASSWORD = "it's a secret"


class SshAccess:
    """`folder` must be shared with the machines."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "ssh_config"
        for key in ("user_key", "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known_hosts").write_text("* " + (folder / "host_key.pub").read_text())
        settings = [f"IdentityFile {folder}/user_key", "IdentitiesOnly yes", "IdentityAgent none", "BatchMode yes"]
        settings += [f"UserKnownHostsFile {folder}/known_hosts", "GlobalKnownHostsFile /dev/null"]
        self.config.write_text("\n".join(settings) + "\n")

    def serve(self, machine: Machine) -> None:
        """Lets in root, `trusted`, who may sudo, and `asked`, who may with SUDO_PASSWORD."""
        script = r"""
            useradd trusted; useradd asked; printf '%s:%s\n' root "$1" trusted "$1" asked "$1" | chpasswd
            printf '%s\n' 'Defaults logfile=/run/sudo.log, loglinelen=0, !fqdn' 'asked ALL=(ALL) ALL' \
                'trusted ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
            install -m 644 "$0/user_key.pub" /run/authorized_keys; mkdir -p /run/sshd
            systemd-run /usr/sbin/sshd -D -f /dev/null -E /run/sshd.log -h "$0/host_key" \
                -o AuthorizedKeysFile=/run/authorized_keys -o StrictModes=no -o PasswordAuthentication=no"""
        machine("sh", "-ec", script, self.folder, SUDO_PASSWORD)
        wait_for(lambda: "Server listening" in machine.attempt("cat", "/run/sshd.log").stdout, "sshd to listen")

    @staticmethod
    def logins(machine: Machine) -> int:
        return machine("cat", "/run/sshd.log").count("Accepted publickey")
