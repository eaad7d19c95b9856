from tests.conftest import DEMOS


def test_several_files_open_as_one_case_and_offer_a_comparison(app):
    app.visit()
    app.upload({path.name: path.read_bytes() for path in sorted((DEMOS / "loan").iterdir())})
    app.sees("use the same graph ids")
    app.press("Compare the recordings")
    app.sees("3 decisions changed, 1 of them an origin")


def test_an_unknown_file_and_a_dead_link_get_a_message(app):
    app.visit()
    app.upload({"letter.txt": "Dear Sir"})
    app.sees("letter.txt: Not read")
    app.visit("explore", case="0" * 20)
    app.sees("not in this workspace")
    app.press("Demo: Loan application")
    app.sees("Pick a decision")
