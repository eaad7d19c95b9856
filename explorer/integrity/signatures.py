"""Signatures in OpenSSH's format. `ssh-keygen` makes and checks them, as a recipient's own will."""

import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from explorer.errors import ArgumentError
from explorer.inputs.files import read_file
from explorer.phrases import clip
from explorer.statements import Statement, stated

NAMESPACE = "decision-explorer"
SUFFIX = ".sig"
GivenPath = str | os.PathLike[str]
_SECONDS = 120


class Key(NamedTuple):
    path: str
    may_ask: bool = True
    """For a passphrase, on the terminal."""

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def fingerprint(self) -> str:
        listed = _keygen("-l", "-f", self.path)
        if listed.returncode:
            raise self._unusable(listed)
        return listed.stdout.split()[1]

    def signature_of(self, data: bytes) -> str:
        with TemporaryDirectory() as folder:
            file = Path(folder, "file")
            file.write_bytes(data)
            signed = _keygen("-Y", "sign", "-f", self.path, "-n", NAMESPACE, str(file), may_ask=self.may_ask)
            if signed.returncode:
                raise self._unusable(signed)
            return file.with_suffix(SUFFIX).read_text(encoding="ascii")

    def _unusable(self, ran: "subprocess.CompletedProcess[str]") -> ArgumentError:
        said = clip((ran.stderr.strip().splitlines() or ["no reason given"])[-1], 200).rstrip(".")
        return ArgumentError(
            f"{self.path} cannot sign ({said}). Name an OpenSSH private key that only you can read. "
            "If it has a passphrase, load it with ssh-add first."
        )


def as_key(given: Key | GivenPath | None) -> Key | None:
    if given is None or isinstance(given, Key):
        return given
    return Key(str(Path(given).expanduser().absolute()))


def own_keys() -> list[Key]:
    """Those in the usual folder of whoever runs the program."""
    public = sorted(Path("~/.ssh").expanduser().glob("*.pub"))
    return [Key(str(file.with_suffix("")), False) for file in public if file.with_suffix("").is_file()]


class Signed(NamedTuple):
    by: str | None
    fault: Statement | None = None


def signer_of(path: GivenPath, signers: GivenPath) -> Signed:
    """Who, among the allowed signers, signed the file."""
    name, allowed = os.fspath(path), str(Path(signers).absolute())
    data, signature = read_file(path), str(Path(name + SUFFIX).absolute())
    read_file(signers)
    if not Path(signature).is_file():
        return Signed(None, stated("signature_missing", file=name + SUFFIX))
    checked = "-n", NAMESPACE, "-s", signature
    if _keygen("-Y", "check-novalidate", *checked, given=data).returncode:
        return Signed(None, stated("signature_wrong", file=name))
    for principal in _keygen("-Y", "find-principals", "-f", allowed, "-s", signature).stdout.splitlines():
        if not _keygen("-Y", "verify", "-f", allowed, "-I", principal, *checked, given=data).returncode:
            return Signed(principal)
    return Signed(None, stated("signer_unknown", file=name, signers=os.fspath(signers)))


def verify_command(name: str) -> str:
    files = f"-s {shlex.quote(name + SUFFIX)} < {shlex.quote(name)}"
    return f"ssh-keygen -Y verify -f allowed_signers -I SIGNER -n {NAMESPACE} {files}"


def _keygen(*words: str, given: bytes = b"", may_ask: bool = False) -> "subprocess.CompletedProcess[str]":
    try:
        ran = subprocess.run(
            ["ssh-keygen", *words],
            input=None if may_ask else given,
            capture_output=True,
            check=False,
            start_new_session=not may_ask,
            timeout=None if may_ask else _SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ArgumentError(f"ssh-keygen could not be run ({error}). Install OpenSSH 8.2 or later.") from None
    said = (output.decode(errors="replace") for output in (ran.stdout, ran.stderr))
    return subprocess.CompletedProcess(ran.args, ran.returncode, *said)
