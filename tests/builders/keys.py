"""OpenSSH keys, and OpenSSH's own check of a signature."""

import re
import subprocess
from html import unescape


def key_of(folder, name, passphrase=""):
    """It is added to the folder's allowed signers."""
    key = folder / name
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", key], check=True)
    with (folder / "allowed_signers").open("a") as allowed:
        allowed.write(f"{name}@audit.test {key.with_suffix('.pub').read_text()}")
    return key


def as_the_report_says(report, opening, **words):
    """Runs the command in the report that begins so, in the report's folder."""
    lines = (
        line
        for block in re.findall("<pre>(.*?)</pre>", report.read_text(), re.S)
        for line in block.split("\n")
    )
    command = unescape(next(line for line in lines if line.startswith(opening)))
    for word, meant in words.items():
        command = command.replace(word, meant)
    return subprocess.run(
        ["sh", "-c", command], cwd=report.parent, capture_output=True, text=True, check=False
    )
