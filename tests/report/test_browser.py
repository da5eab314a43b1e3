import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")


@pytest.fixture
def tab():
    """A blank tab, with what it requests and what goes wrong in it."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        # A request that the page's own policy blocks shows up here.
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page, requests, errors


def test_the_queue_filters_offline_and_without_errors(demo, tab):
    page, requests, errors = tab
    (decision,) = demo.sql("FROM decisions WHERE candidate = 'small-v3'")
    queue = demo.sql("FROM inspection_queue WHERE candidate = 'small-v3'")
    address = (demo.root / "reports" / f"{decision['comparison_id']}.html").as_uri()
    page.goto(address)

    def narrow(entries, keep):
        kept = list(filter(keep, entries))
        assert 0 < len(kept) < len(entries)
        assert sorted(page.locator(".entry:visible > b").all_inner_texts()) == sorted(row["unit_id"] for row in kept)
        assert page.locator("output").inner_text() == f"{len(kept)} of {len(queue)} shown"
        return kept

    page.get_by_label("Filter by metric").select_option("resolved")
    left = narrow(queue, lambda row: row["metric"] == "resolved")
    page.get_by_label("Filter by reason").select_option("loss")
    left = narrow(left, lambda row: row["reason"] == "loss")
    page.get_by_label("Search the queue").fill("TOPIC=returns")
    page.keyboard.press("Enter")
    narrow(left, lambda row: "topic=returns" in row["slices"])
    assert (requests, errors) == ([address], [])


def test_every_page_fits_a_phone(demo, tab):
    page, requests, errors = tab
    page.set_viewport_size({"width": 375, "height": 700})
    addresses = [path.as_uri() for path in (demo.root / "reports").glob("*.html")]
    for address in addresses:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        for table in page.locator(".scroll:visible").all():
            assert table.evaluate("table => table.scrollWidth <= table.clientWidth")
        for label in page.locator(".two-widths text:visible").all():
            assert label.bounding_box()["height"] >= 9
    assert (len(addresses), requests, errors) == (6, addresses, [])
