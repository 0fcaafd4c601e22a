import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.lake.locks import lease
from tests.serving.conftest import TOKEN
from tests.serving.lakes import HOSTILE, HOSTILE_ID, fill
from tests.web.test_report import browser  # noqa: F401

expect.set_options(timeout=20_000)


@pytest.fixture
def visit(browser):  # noqa: F811
    """Open a page. A test fails if a script does, or if the page asks another site for anything."""
    page, sites, requests, failures = browser.new_page(), [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: failures.append(error))
    page.on("console", lambda line: "status of" in line.text or failures.append(line.text))

    def open_page(site, path, **query):
        sites.append(site.url)
        page.goto(f"{site.url}{path}?{urlencode(query | {'token': TOKEN})}")
        expect(page.locator("main:not([aria-busy]) h2, main:not([aria-busy]) form").first).to_be_visible()
        return page

    yield open_page
    page.close()
    assert ([url for url in requests if not url.startswith(tuple(sites))], failures) == ([], [])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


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
    press(page, "ArrowDown", "Enter", "Backspace")
    expect(page.locator("#tags button")).to_have_text(["leash", first])
    press(page, "Control+z")
    saved(page)
    assert site.stored("SELECT tag FROM added_tags ORDER BY added_at") == [("leash",), (first,), ("engine",)]
    assert page.evaluate("document.querySelector('.stage img').decode().then(() => true)")

    press(page, "Control+Enter")
    expect(page).to_have_url(re.compile(r"id=\d+$"))
    expect(page.locator("#tag")).to_be_focused()
    page.go_back()
    expect(page.locator("#tags button")).to_have_text(["leash", first, "engine"])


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
    page.on("dialog", lambda dialog: dialog.accept())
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


def test_review_by_mouse_and_keyboard(site, visit):
    ids = [post["post_id"] for post in site.get("review", label="sea")["posts"]]
    page = visit(site, "/review", label="sea")
    press(page, "y", "n", "n", "ArrowLeft", "Backspace")
    page.locator(".card").nth(3).click()
    page.locator(".card").nth(4).dblclick()
    saved(page)
    assert dict(site.stored("SELECT post_id, kept FROM overrides")) == {
        ids[0]: True,
        ids[1]: False,
        ids[3]: False,
    }

    page.get_by_role("button", name="Confirm").click()
    saved(page)
    confirmed = dict(site.stored("SELECT post_id, kept FROM overrides"))
    assert 5 < len(confirmed) < len(ids)  # only those that were on the screen
    assert confirmed == {post: post not in (ids[1], ids[3]) for post in ids[: len(confirmed)]}
    press(page, "Control+z")
    saved(page)
    page.get_by_role("link", name="Corrected").click()
    expect(page.locator(".card")).to_have_count(3)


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


def test_a_page_of_another_site_gets_nothing(site, browser):  # noqa: F811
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
