"""Opening the pages in Chromium. A test fails if a script does, or if a page calls another site."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.serving.conftest import TOKEN
from tests.web.test_report import browser as browser

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=20_000)


class Visitor:
    """One person's browser. Calling it opens an address in the tab that was opened last."""

    def __init__(self, context):
        self.context, self.sites, self.requests, self.failures = context, [], [], []
        context.on("request", lambda request: self.requests.append(request.url))
        context.on("weberror", lambda error: self.failures.append(error.error))
        context.on("console", lambda line: "Failed to load" in line.text or self.failures.append(line.text))
        self.new_tab()

    def new_tab(self):
        self.page = self.context.new_page()
        self.page.on("dialog", lambda dialog: dialog.accept())
        return self

    def __call__(self, site, path, **query):
        self.sites.append(site.url)
        self.page.goto(f"{site.url}{path}?{urlencode(query | {'token': TOKEN})}")
        return shown(self.page)


def _visitor(browser, **device):
    with browser.new_context(**device) as context:
        yield (visitor := Visitor(context))
    foreign = [url for url in visitor.requests if not url.startswith(tuple(visitor.sites))]
    assert not foreign + visitor.failures, [str(each)[:200] for each in foreign + visitor.failures]


@pytest.fixture
def visit(browser):
    yield from _visitor(browser)


@pytest.fixture
def phone(browser):
    yield from _visitor(browser, **PHONE)


def shown(page):
    expect(page.locator("main:not([aria-busy]) :is(h2, form)").first).to_be_visible()
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
