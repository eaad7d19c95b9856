"""Checkpoints and verdicts that commit d2a7bd8 stored of tables which are now read otherwise.

They have merged cells, subtotals, errors, leading zeros, stray quotes, bytes and short floats.
"""

import shutil
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "d2a7bd8" / "read_otherwise"
CHOICE = ("--columns", "choice=Verdict")
TABLES = {
    "wards.xlsx": (CHOICE, ["row 2", "row 5"]),
    "codes.xlsx": ((*CHOICE, "--columns", "id=Code"), ["00043"]),
    "ours.xlsx": ((), ["00043"]),
    # It was `row 2`, when the quotes hid two rows and a firm was taken for totals.
    "quotes.tsv": (CHOICE, ["row 5"]),
    "shares.parquet": (CHOICE, ["row 2"]),
}


def copied(name, prefix, tmp_path):
    folder = FOLDER / Path(name).stem
    return folder, shutil.copy(folder / f"{prefix}{name}", tmp_path / name)


def verified(run, name, prefix, tmp_path):
    folder, path = copied(name, prefix, tmp_path)
    result = run("verify", path, "--checkpoint", folder / "checkpoint.json", "--json").json
    return result, [finding["kind"] for finding in result["findings"] if finding["kind"] != "reading_problem"]


@pytest.mark.parametrize("name", TABLES)
def test_a_checkpoint_matches_the_table_and_the_grown_one(run, tmp_path, name):
    result, kinds = verified(run, name, "", tmp_path)
    assert (result["verdict"], kinds) == ("matches_checkpoint", [])
    result, kinds = verified(run, name, "grown-", tmp_path)
    # A text file that was only appended to still has its bytes of then.
    expected = ["growth"] if name == "quotes.tsv" else ["growth", "partly_compared"]
    assert (result["verdict"], kinds) == ("matches_checkpoint", expected)


def test_a_checkpoint_says_that_it_cannot_tell_of_totals_and_other_sheets(run, tmp_path):
    result, kinds = verified(run, "wards.xlsx", "edited-", tmp_path)
    assert kinds == ["partly_compared"]
    assert any("other sheets in wards.xlsx" in limit for limit in result["not_covered"])


def test_a_checkpoint_matches_stray_quotes_that_were_saved_again(run, tmp_path):
    folder = FOLDER / "quotes"
    (path := tmp_path / "quotes.tsv").write_bytes(
        (folder / "quotes.tsv").read_bytes().replace(b"\n", b"\r\n")
    )
    assert run("verify", path, "--checkpoint", folder / "checkpoint.json").status == 0


@pytest.mark.parametrize("prefix", ["", "grown-"])
@pytest.mark.parametrize("name", TABLES)
def test_a_verdict_stays_on_its_row(run, home, tmp_path, name, prefix):
    flags, nodes = TABLES[name]
    folder, path = copied(name, "", tmp_path)
    shutil.copytree(folder / "workspace", home, dirs_exist_ok=True)
    if name == "ours.xlsx":
        # Its rows were known by other digests, so the workbook has to be opened once as it was.
        run("review", path)
    copied(name, prefix, tmp_path)
    if "may continue" in run("review", path, *flags).err:
        run("review", path, *flags, "--same-log", "yes")
    entries = run("review", path, *flags, "--json").json["entries"]
    assert [(entry["node"], entry["stale"]) for entry in entries] == [(node, False) for node in nodes]
