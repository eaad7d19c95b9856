import shutil

import pytest

import explorer
from explorer.errors import ArgumentError
from explorer.integrity.signatures import Key
from tests.builders.keys import as_the_report_says, key_of
from tests.builders.reports import data_of
from tests.conftest import DEMOS

CASE = DEMOS / "coding"


@pytest.fixture(params=["report", "checkpoint"])
def signed(request, run, tmp_path):
    """The file, and the command that checks it."""
    file = tmp_path / "it's $signed"
    assert run(request.param, CASE, "-o", file, "--sign", key_of(tmp_path, "ana")).status == 0
    words = ("recheck", file, CASE) if request.param == "report" else ("verify", CASE, "--checkpoint", file)
    return file, lambda signers=tmp_path / "allowed_signers": run(*words, "--signers", signers, "--json")


def test_the_signer_is_named(signed):
    result = signed[1]()
    assert (result.status, result.json["signed_by"]) == (0, "ana@audit.test")


@pytest.mark.parametrize("harm", ["edited", "cut", "missing", "garbled", "stranger"])
def test_any_other_signature_fails(signed, tmp_path, harm):
    file, check = signed
    signature = file.with_name(f"{file.name}.sig")
    match harm:
        case "edited":
            file.write_bytes(file.read_bytes() + b" ")
        case "cut":
            file.write_bytes(file.read_bytes()[:99])
        case "missing":
            signature.unlink()
        case "garbled":
            signature.write_text("no signature")
        case "stranger":
            signature.write_text(Key(str(key_of(tmp_path / "other", "eve"))).signature_of(file.read_bytes()))
    result = check()
    assert (result.status, result.json["signed_by"]) == (1, None)


def test_a_list_of_signers_that_is_not_there_is_no_verdict(signed, tmp_path):
    assert signed[1](tmp_path / "absent").status == 2


def test_the_commands_in_a_report_check_it_with_nothing_of_ours(run, tmp_path):
    report = tmp_path / "it's $signed.html"
    shutil.copytree(CASE, tmp_path / "logs")
    run("report", tmp_path / "logs", "-o", report, "--sign", key_of(tmp_path, "ana"))
    checked = as_the_report_says(report, "ssh-keygen", SIGNER="ana@audit.test")
    assert checked.returncode == 0 and data_of(report.read_text())["signing"]["key"] in checked.stdout
    digest = as_the_report_says(report, "printf", FILES="logs").stdout.split()[0]
    assert digest == data_of(report.read_text())["results"]["digest"]
    assert "signature of an earlier file" in run("report", CASE, "-o", report).err
    assert as_the_report_says(report, "find", FILES="logs").stdout[:64] in report.read_text()


def test_a_key_that_cannot_sign_leaves_no_file(run, tmp_path):
    locked = Key(str(key_of(tmp_path, "ana", "open sesame")), may_ask=False)
    with pytest.raises(ArgumentError, match="ssh-add"):
        explorer.report(explorer.load(CASE), tmp_path / "r.html", sign=locked)
    result = run("checkpoint", CASE, "-o", tmp_path / "r.html", "--sign", tmp_path / "allowed_signers")
    assert (result.status, "cannot sign" in result.err, (tmp_path / "r.html").exists()) == (2, True, False)
