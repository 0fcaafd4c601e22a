from tagmill.report.page import render_report
from tests.web.test_report import HOSTILE, browser, fits_a_phone, open_report  # noqa: F401


def test_the_report_bands_the_voters_and_names_the_spammers(lake, fill, open_report):  # noqa: F811
    assert 'id="voters"' not in render_report(lake.connect())
    fill(
        voters={
            "method": ["default", "default", "default", "hits"],
            "voter_id": ["sure", "good", HOSTILE, "sure"],
            "source": ["table", None, "mturk", "table"],
            "reliability": [1, 0.93, 0.05, 0.5],
            "ballots": [5, 10, 40, 5],
            "spammer": [False, False, True, None],
        }
    )
    page = open_report()
    bands, spammers = page.locator("#voters tbody").all()
    assert bands.locator("td:last-child").all_inner_texts() == list("2000000001")
    assert spammers.locator("th, td:not(.bar)").all_text_contents() == [f"{HOSTILE} (mturk)", "40", "0.05"]
    note = page.inner_text("#voters .note")
    assert "3 voters gave 55 ballots" in note and "Likely spammers: 1, with 40 of the ballots" in note
    assert fits_a_phone(page)
