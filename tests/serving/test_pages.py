import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import Error, expect

from tagmill.features.labels.spec import ADDED_TAGS, DESCRIBES
from tagmill.lake.locks import lease
from tests.serving.browsing import browser as browser
from tests.serving.browsing import centre, press, saved, shown
from tests.serving.browsing import phone as phone
from tests.serving.browsing import visit as visit
from tests.serving.conftest import TOKEN
from tests.serving.lakes import HOSTILE, HOSTILE_ID, fill


def suggestions(page):
    expect(page.locator("#suggestions:not([aria-busy]) > *").first).to_be_visible()
    return page.locator("#suggestions > *").all_text_contents()


def test_a_photo_is_tagged_by_keyboard_alone(site, visit):
    page = visit(site, "/", id="4")
    page.keyboard.type("#Leash\n")
    first = suggestions(page)[0]
    assert first in ("dog", "bone", "collar", "kennel")
    press(page, "ArrowDown", "Enter", "Escape")
    page.keyboard.type("eng")
    assert suggestions(page) == ["engine"]
    press(page, "ArrowDown", "Enter", "Control+z")
    expect(page.locator("#tags button")).to_have_text(["leash", first])
    page.keyboard.type("engine\nx")
    press(page, "Backspace", "Backspace", "Backspace")
    saved(page)
    assert site.stored("SELECT tag FROM added_tags ORDER BY added_at") == [("leash",), (first,), ("engine",)]
    assert page.evaluate("document.querySelector('.stage img').decode().then(() => true)")

    page.keyboard.type("typed")
    press(page, "Control+Enter")
    expect(page).to_have_url(re.compile(r"id=\d+$"))
    expect(page.locator("#tag")).to_be_focused()
    if not page.url.endswith("id=4"):  # the random photo is another
        press(page, "Control+z")
        expect(page.locator("#toast")).to_contain_text("nothing to undo on this page")
    page.go_back()
    expect(page.locator("#tags button")).to_have_text(["leash", first, "engine", "typed"])


def test_nothing_moves_under_the_pointer_and_a_double_click_is_one_choice(site, visit):
    page = visit(site, "/events", name="sea")
    offered, word = suggestions(page), page.locator("#message").get_by_text("yacht")
    places = [centre(page.locator("#suggestions > *").nth(place)) for place in range(4)]
    before = centre(word)
    for place in places:
        page.mouse.dblclick(*place)
        saved(page)
    expect(page.locator("#tags button")).to_have_text(offered[:4])
    expect(page.locator("#suggestions .chosen")).to_have_text(offered[:4])

    first, second = (centre(page.locator("#tags button").nth(place)) for place in range(2))
    page.mouse.dblclick(*first)
    page.mouse.click(*second)
    assert not set(offered[2:4]) & set(suggestions(page))  # they follow the tags once the pointer has left
    page.locator("#tag").press_sequentially(",".join(f"quite-a-long-tag-{n}" for n in range(12)) + "\n")
    expect(page.locator("#tags button")).to_have_count(14)
    saved(page)
    assert centre(word) == before
    assert [tag for (tag,) in site.stored("SELECT tag FROM added_tags ORDER BY added_at LIMIT 2")] == offered[
        2:4
    ]


def test_bait_is_left_out_unless_it_is_asked_for(shared_site, visit):
    page = visit(shared_site, "/", id="4")
    assert "love" not in suggestions(page)
    page.get_by_label("Leave out bait").uncheck()
    expect(page.locator("#suggestions")).to_contain_text("love")


def test_a_mistyped_id_or_event_can_be_corrected(shared_site, visit):
    for typed, words in [("44x", "Post 44x is not in the lake"), ("4" * 2_000, "The field id is too long")]:
        page = visit(shared_site, "/", id=typed)
        expect(page.get_by_role("alert").first).to_contain_text(words)
        expect(page.locator("#post-id")).to_have_value(typed)
    page.fill("#post-id", "44")
    press(page, "Enter")
    expect(page.locator("#tag")).to_be_focused()

    page = visit(shared_site, "/events", name="seaa")
    expect(page.locator("main")).to_contain_text("No event, subject or tag is called #seaa")
    press(page, "End", "Backspace", "Enter")
    expect(page.locator("#message")).to_be_visible()


def test_a_change_outlasts_an_outage_a_reload_and_its_tab(serve, lake, phone):
    fill(lake, posts=[{"post_id": "a", "tags": [f"tag{n}" for n in range(100)]}])
    site = serve()
    page = phone(site, "/", id="a")
    phone.context.set_offline(True)
    page.locator("#tag").press_sequentially("kept\n")
    page.evaluate("scrollTo(0, 1000)")
    expect(page.get_by_text("1 change waiting")).to_be_in_viewport()
    expect(page.get_by_text("The server does not answer")).to_be_in_viewport()
    phone.context.set_offline(False)
    saved(page)
    expect(page.get_by_text("The server does not answer")).to_have_count(0)

    phone.context.set_offline(True)
    page.locator("#tag").press_sequentially("late\n")
    expect(page.get_by_text("1 change waiting")).to_be_visible()
    with pytest.raises(Error, match="ERR_INTERNET_DISCONNECTED"):
        page.reload()
    page.close()
    phone.context.set_offline(False)
    saved(phone.new_tab()(site, "/events"))
    assert site.stored("SELECT tag FROM added_tags ORDER BY added_at") == [("kept",), ("late",)]


def test_a_page_that_failed_in_an_outage_shows_once_the_server_is_back(shared_site, visit):
    page = visit(shared_site, "/search")
    visit.context.set_offline(True)
    page.get_by_role("link", name="Review").click()
    expect(page.locator("main")).to_contain_text("The server does not answer")
    visit.context.set_offline(False)
    expect(page.locator(".card").first).to_be_visible()
    expect(page.get_by_text("The server does not answer")).to_have_count(0)


def test_a_context_is_corrected_and_reset(site, visit):
    page = visit(site, "/", id="5")
    with page.expect_request(lambda request: '"season":"winter"' in (request.post_data or "")):
        page.select_option("[name=season]", "winter")
    saved(page)
    assert site.stored("FROM given_contexts") == [("5", "season", "winter")]
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("[name=season] :checked")).to_have_text("Summer")
    saved(page)
    assert site.stored("FROM given_contexts") == []


def test_a_tag_waits_out_a_busy_lake_and_a_reload(site, visit, monkeypatch):
    monkeypatch.setattr("tagmill.serving.commits.WAIT_SECONDS", 0.05)
    page = visit(site, "/", id="4")
    with lease(site.lake, tables=[ADDED_TAGS]):
        page.keyboard.type("patience\n")
        expect(page.locator("#saving")).to_have_text("1 change waiting")
        page.reload()
        expect(page.locator("#tags button")).to_have_text(["patience"])
    saved(page)
    assert site.stored("SELECT tag FROM added_tags") == [("patience",)]


def test_words_of_an_events_text_become_tags(site, visit):
    page = visit(site, "/events")
    press(page, "Enter")
    page.locator("#message").get_by_text("Ann's").click()
    press(page, "ArrowRight", "Enter")
    page.locator("#event-tags").get_by_text("regatta").click()
    expect(page.locator("#message [aria-pressed=true]")).to_have_text(["Ann's", "yacht", "Regatta"])
    page.locator("#message").get_by_text("yacht").click()
    saved(page)
    post = page.input_value("#post-id")
    assert site.stored("SELECT post_id, tag FROM added_tags ORDER BY tag") == [
        (post, "ann"),
        (post, "regatta"),
    ]
    page.locator("#related a").first.click()
    expect(page.locator("#post-id")).not_to_have_value(post)


def test_events_open_on_common_tags_and_follow_the_tags_that_are_added(serve, lake, visit):
    caption = "Près de l'océan, qu’il aime, d'été: O'Neill's boat aujourd'hui"
    tags = [["fair"], *[["fair", "pie", "cream"]] * 3, *[["fair", "goat", "hay"]] * 2]
    fill(lake, posts=[{"post_id": str(n), "tags": own, "text": caption} for n, own in enumerate(tags)])
    site = serve()
    page = visit(site, "/events")
    page.locator("#common").get_by_text("#fair").click()
    usual = page.locator("#event-tags .chip")
    expect(usual).to_have_text(["cream", "pie", "goat", "hay"])
    page.locator("#related").get_by_text("goat").first.click()
    expect(usual).to_have_text(["hay", "cream", "pie"])

    with page.expect_response(
        lambda response: "suggest" in response.url and '"hay"' in response.request.post_data
    ):
        usual.first.click()
    expect(usual).to_have_text(["hay", "cream", "pie"])  # nothing moves under the pointer
    for word in ("l'océan", "qu’il", "d'été", "O'Neill's", "aujourd'hui"):
        page.locator("#caption").get_by_text(word).click()
    expect(usual).to_have_text(["cream", "pie"])
    saved(page)
    stored = site.stored("SELECT tag FROM added_tags ORDER BY added_at")
    assert [tag for (tag,) in stored] == ["goat", "hay", "océan", "il", "été", "oneill", "aujourdhui"]


def test_search_leads_to_more_posts_and_to_one(shared_site, visit):
    page = visit(shared_site, "/search")
    page.keyboard.type("waves\n")
    expect(page.locator(".card")).to_have_count(48)
    press(page, "ArrowDown", "End")
    expect(page.locator(".card")).to_have_count(96)
    press(page, "Home", "Enter")
    expect(page.locator("#post-id")).to_have_value(
        shared_site.get("search", q="waves")["posts"][0]["post_id"]
    )


def test_a_late_timer_does_not_move_the_caret_of_the_search_box(shared_site, visit):
    page = visit(shared_site, "/search")
    page.evaluate("() => { window.timers = []; window.setTimeout = (timer) => timers.push(timer); }")
    page.keyboard.type("sea\n")
    expect(page.locator(".card").first).to_be_visible()
    page.keyboard.type(" w")
    page.evaluate("timers.forEach((timer) => timer())")
    page.keyboard.type("aves")
    expect(page.get_by_role("searchbox")).to_have_value("sea waves")


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/", {"id": HOSTILE_ID}),
        ("/", {"id": HOSTILE}),
        ("/events", {}),
        ("/events", {"name": "sea", "id": HOSTILE_ID}),
        ("/review", {"label": HOSTILE}),
    ],
)
def test_hostile_text_stays_text_and_fits_a_phone(shared_site, visit, path, query):
    page = visit(shared_site, path, **query)
    page.set_viewport_size({"width": 360, "height": 740})
    assert HOSTILE in page.text_content("main")
    assert page.locator("img:not([src^='/photo'])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_lake_with_only_posts_can_be_tagged(serve, lake, visit):
    fill(lake, posts=[{"post_id": "a", "text": "Goats at the fair", "tags": ["fair"]}])
    site = serve()
    for path, words in [("/", "tagmill recommender"), ("/review", "tagmill run"), ("/search", "tagmill run")]:
        expect(visit(site, path).locator("main")).to_contain_text(words)
    page = visit(site, "/events")
    page.keyboard.type("fair\n")
    page.locator("#caption").get_by_text("Goats").click()
    saved(page)
    assert site.stored("SELECT post_id, tag FROM added_tags") == [("a", "goats")]


def test_every_page_works_without_classes_photos_or_a_recommender(serve, lake, visit):
    posts = [{"post_id": str(n), "text": f"Goat {n} at the fair", "tags": ["goat", "fair"]} for n in range(3)]
    kept = {
        "tag": "goat",
        "label": "goat",
        "origin": "owner",
        "score": 0.8,
        "kept": True,
        "reason": DESCRIBES,
    }
    fill(lake, posts=posts, labels=[kept | {"post_id": post["post_id"]} for post in posts])
    site = serve()
    page = visit(site, "/")
    expect(page.locator(".stage")).to_contain_text("at the fair")
    expect(page.locator(".tagging")).to_contain_text("once tagmill recommender has run")
    expect(page.locator("#labels")).to_contain_text("describes the photo")
    page.keyboard.type("hay\n")
    expect(page.locator("[data-label=hay]")).to_contain_text("added by a person")
    for name, words in [
        ("Events", "#goat"),
        ("Search", "goat"),
        ("New photo", "20 MiB"),
        ("Review", "Goat 2"),
    ]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("main:not([aria-busy])")).to_contain_text(words)
    press(page, "n")
    expect(page.locator(".tabs a")).to_have_text(["Kept 2", "Dropped 1", "Not tagged 0", "Corrected 1"])
    press(page, "6")
    expect(page.locator("main")).to_contain_text("This lake has no photos")
    press(shown(page), "Enter")
    expect(page.locator(".question h2")).to_have_text("Is the post about goat?")
    press(page, "y")
    expect(page.locator("#progress")).to_contain_text("1 of 3 answered")


def test_a_page_of_another_site_gets_nothing(site, browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Another site")

    attempts = """async (url) => {
        const body = JSON.stringify({edits: [{post_id: "1", tag: "spam"}]});
        const load = (name, src) => new Promise((onload, onerror) =>
            document.body.append(Object.assign(document.createElement(name), {src, onload, onerror})));
        await load("iframe", `${url}/review`);
        const headers = {"Content-Type": "application/json"};
        const results = await Promise.allSettled([
            fetch(`${url}/api/added_tags`, {method: "POST", body, mode: "no-cors"}),
            fetch(`${url}/api/added_tags`, {method: "POST", body, headers}),
            fetch(`${url}/api/post`),
            load("img", `${url}/photo?id=1`),
        ]);
        return results.map((result) => result.status);
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, browser.new_page() as page:
        Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"{site.url}/?token={TOKEN}")  # so the browser has the cookie
        page.goto(f"http://127.0.0.1:{other.server_port}")
        assert page.evaluate(attempts, site.url) == ["rejected"] * 4
        assert "Photos" not in page.frames[1].content()
        other.shutdown()
    assert site.stored("FROM added_tags") == []


def test_the_token_leaves_the_address_and_edits_wait_while_it_is_missing(serve, lake, visit):
    fill(lake, posts=[{"post_id": "a", "text": "Goats at the fair", "tags": ["fair"]}])
    site = serve()
    page = visit(site, "/events", name="fair")
    assert TOKEN not in page.url + page.evaluate("document.cookie")
    page.context.clear_cookies()  # as good as a restart of the server
    page.locator("#caption").get_by_text("Goats").click()
    expect(page.locator("#saving")).to_have_text("1 change waiting")
    page.request.get(f"{site.url}/?token={TOKEN}")
    saved(page)
    assert site.stored("SELECT post_id, tag FROM added_tags") == [("a", "goats")]
