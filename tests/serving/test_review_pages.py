"""Review, a post's labels and the audit, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tagmill.features.labels.spec import DESCRIBES, HABIT, UNSURE
from tests.serving.browsing import browser as browser
from tests.serving.browsing import centre, press, saved, shown
from tests.serving.browsing import phone as phone
from tests.serving.browsing import visit as visit
from tests.serving.lakes import fill, save_photo

KEPT, DROPPED, UNTAGGED = 120, 4, 6
IDS = [f"{number:03}" for number in range(KEPT + DROPPED + UNTAGGED)]


@pytest.fixture
def dogs(serve, lake, tmp_path):
    """One class, whose posts are in the order of their ids in each list."""
    photo, owner = save_photo(tmp_path / "dog.jpg", size=(90, 60)), {"origin": "owner", "tag": "dog"}
    rows = [owner | {"kept": True, "reason": DESCRIBES, "score": 0.6 + n / 1000} for n in range(KEPT)]
    rows += [owner | {"kept": False, "reason": HABIT, "score": 0.4}] * DROPPED
    rows += [{"origin": "inferred", "kept": False, "reason": UNSURE, "score": 0.1}] * UNTAGGED
    fill(
        lake,
        posts=[{"post_id": post, "tags": ["dog"], "image": photo} for post in IDS],
        classes=[{"label": "Dog", "aliases": [], "exclusions": []}],
        labels=[row | {"post_id": post, "label": "Dog"} for post, row in zip(IDS, rows, strict=True)],
    )
    return serve()


def overrides(site):
    return dict(site.stored("SELECT post_id, kept FROM overrides"))


def expect_counts(page, kept, dropped, corrected):
    tabs = [f"Kept {kept}", f"Dropped {dropped}", f"Not tagged {UNTAGGED}", f"Corrected {corrected}"]
    expect(page.locator(".tabs a")).to_have_text(tabs)
    expect(page.locator(".labels small")).to_have_text(str(kept))


def loaded(page):
    page.wait_for_function(
        """() => [...document.images].every((image) => image.complete
            || image.getBoundingClientRect().bottom < 0 || image.getBoundingClientRect().top > innerHeight)"""
    )
    return page


def test_the_counts_follow_the_verdicts(dogs, visit):
    page = visit(dogs, "/review")
    press(page, "n", "n", "n", "y", "n", "ArrowLeft", "Backspace")
    page.locator(".card").nth(5).click()
    page.locator(".card").nth(6).dblclick()
    expect_counts(page, KEPT - 5, DROPPED + 5, 6)
    page.get_by_role("link", name="Dropped").click()
    expect(page.locator(".legend")).to_contain_text("owner's habit Pasted on most of its owner's posts.")
    expect(page.locator(".card")).to_have_count(DROPPED + 5)
    press(page, "y", "y")
    expect_counts(page, KEPT - 3, DROPPED + 3, 8)
    page.go_back()
    expect_counts(page, KEPT - 3, DROPPED + 3, 8)
    page.reload()
    expect_counts(page, KEPT - 3, DROPPED + 3, 8)
    rejected, accepted = ("000", "001", "002", "005", "006"), ("003", "120", "121")
    assert overrides(dogs) == dict.fromkeys(rejected, False) | dict.fromkeys(accepted, True)


def test_confirming_takes_only_what_is_in_view_and_yields_to_another_tab(dogs, visit):
    older = visit(dogs, "/review")
    older.locator(".card").nth(22).evaluate("(card) => card.scrollIntoView({ block: 'center' })")
    newer = visit.new_tab()(dogs, "/review")
    newer.locator(".card").nth(22).click()
    newer.locator(".card").nth(23).press("y")
    saved(newer)
    older.bring_to_front()
    older.mouse.click(*centre(loaded(older).get_by_role("button", name="Confirm")))  # which scrolls nothing
    expect(older.locator("#toast")).to_contain_text("judged elsewhere: 2 posts")
    expect(older.locator(".card").nth(22)).to_contain_text("no, you say")
    saved(older)
    confirmed = overrides(dogs)
    assert [post for post, kept in confirmed.items() if not kept] == ["022"]
    assert "010" <= min(confirmed) < "022" < max(confirmed) < "035"

    older.reload()
    shown(older).get_by_role("button", name="Undo").click()
    expect_counts(older, KEPT - 1, DROPPED + 1, 2)
    assert overrides(dogs) == {"022": False, "023": True}


def test_back_returns_to_the_photo_that_was_opened(dogs, visit):
    page = visit(dogs, "/review")
    press(page, "n", "End")
    expect(page.locator(".card")).to_have_count(96)
    page.locator(".card").nth(60).focus()
    place = page.locator(".card").nth(60).bounding_box()
    press(page, "o")
    expect(page.locator("#post-id")).to_have_value("060")  # the rejected post has not shifted the second page
    page.go_back()
    expect(page.locator(".card").nth(60)).to_be_focused()
    assert page.locator(".card").nth(60).bounding_box() == place
    press(page, "n")
    saved(page)
    assert overrides(dogs) == {"000": False, "060": False}


def test_on_a_phone_a_tap_on_the_photo_opens_it_and_one_below_it_judges(dogs, phone):
    page = phone(dogs, "/review", view="dropped")
    cut = "(reason) => reason.scrollWidth > reason.clientWidth"
    assert not page.locator(".caption bdi").first.evaluate(cut)
    page.locator(".cell").first.tap(position={"x": 40, "y": 60})
    expect(page.locator("#post-id")).to_have_value("120")
    page.go_back()
    page.locator(".caption").nth(1).tap()
    saved(page)
    assert overrides(dogs) == {"121": True}
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_posts_page_shows_what_explain_prints_and_takes_a_correction(site, visit, tagmill):
    mixed = "SELECT post_id FROM labels WHERE tag NOT NULL GROUP BY 1 HAVING count(DISTINCT kept) = 2"
    (post,) = max(site.stored(mixed))
    printed = tagmill("explain", "--post", post, "--format", "json").rows
    page = visit(site, "/", id=post)
    for row in printed:
        evidence = f"{row['score']:.2f}, {row['reason']}: {row['evidence']}"
        expect(page.locator(f"[data-label='{row['label']}']")).to_contain_text(evidence)
    dropped = next(row["label"] for row in printed if row["tag"] and not row["kept"])
    page.get_by_role("button", name=f"Yes: {dropped}").click()
    saved(page)
    assert site.stored("FROM overrides") == [(post, dropped, True)]
    page.reload()
    expect(page.locator(f"[data-label='{dropped}'][data-kept=true]")).to_contain_text("yes, you say")


def answer(page, key):
    """Returns the post that was asked about."""
    page.wait_for_function("() => document.querySelector('.stage img')?.complete")
    post = page.locator(".question .note").text_content().removeprefix("Post ")
    press(page, key)
    return post


def test_the_audit_asks_narrows_its_interval_and_agrees_with_the_command(dogs, visit, tagmill):
    def interval(answers):
        expect(page.locator("#progress")).to_contain_text(f"{answers} of 20")
        return [float(number) for number in re.findall(r"\d\.\d\d", page.text_content(".estimate"))]

    page = visit(dogs, "/audit")
    page.fill("#size", "20")
    press(page, "Enter")
    expect(page.locator(".question h2")).to_have_text("Does the photo show Dog?")
    said = {answer(page, key): key == "y" for key in "yyyny"}
    _, first_low, first_high = interval(5)
    skipped, mistaken = answer(page, "s"), answer(page, "n")
    press(page, "Backspace")
    assert answer(page, "ArrowRight") == mistaken
    said |= {mistaken: True} | {answer(page, "y"): True for _ in range(13)}
    precision, low, high = interval(19)
    assert high - low < first_high - first_low
    assert dict(dogs.stored("SELECT post_id, kept FROM audit_sample")) == said | {skipped: None}
    assert overrides(dogs) == said
    printed = tagmill("audit", "--format", "json").rows[0]
    assert [precision, low, high] == pytest.approx(
        [printed[name] for name in ("precision", "low", "high")], abs=0.0051
    )

    page.get_by_role("button", name="skipped again").click()
    assert answer(page, "y") == skipped
    page.fill("#size", "20")
    press(page, "Enter")
    expect(page.locator("#progress")).to_contain_text("20 of 40")  # none is drawn twice
