"""The HTML timeline, in a real browser where there is one."""

import json
import re
from pathlib import Path

import pytest
from browser import CHROMIUM, Browser

import ascendir
from ascendir.report import page
from ascendir.report.messages import MODELLED

EXAMPLE = Path(__file__).parents[2] / "examples/single_buffer.pto"
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"> $data &amp; \u00e9"
NAME = "<b id=bold>&amp;.pto"
# What the canvas is told to write in one frame.
LABELS = """(() => {
  const texts = [];
  pen.fillText = (text) => texts.push(text);
  draw();
  delete pen.fillText;
  return texts;
})()"""


@pytest.fixture(scope="module")
def text():
    kernel = ascendir.load(EXAMPLE)
    kernel.apply("auto-sync")
    return f"// {MARKUP}\n{kernel.text()}"


def page_of(text, n=64):
    run = ascendir.run(ascendir.load(NAME, text=text), {"n": n}, timeline=True, data=False)
    return page.html_timeline(run, ascendir.profile_of(run), {NAME: text})


def data_of(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("no chromium is on PATH")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium, text, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(page_of(text))
    chromium.open(path)
    yield chromium
    assert chromium.seen("Runtime.exceptionThrown") == chromium.seen("Log.entryAdded") == []
    requests = chromium.seen("Network.requestWillBeSent")
    assert [each["request"]["url"] for each in requests] == [path.as_uri()]


def text_in(browser, selector):
    return browser.value(f"document.querySelector('{selector}').textContent")


def click_on(browser, selector):
    box = browser.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    browser.click(box["x"] + 5, box["y"] + 5)


def cycles_shown(browser):
    numbers = re.findall(r"\d[\d,]*", text_in(browser, "#range"))
    return [int(each.replace(",", "")) for each in numbers]


def place_of_load(browser):
    return browser.value(
        """(track => [
          canvas.getBoundingClientRect().x + xOf(track.ops[32].start) + 1,
          canvas.getBoundingClientRect().y + topOf(track) + 5,
        ])(tracks.find(track => track.pipe === "MTE2"))"""
    )


def test_a_users_text_stays_text(browser):
    assert text_in(browser, ".line :last-child") == f"// {MARKUP}"
    assert text_in(browser, "#file") == NAME
    browser.mouse("Moved", *place_of_load(browser))
    assert f"pto.tload on MTE2 of block 0 vector0\n{NAME}:" in text_in(browser, "#tip")
    assert browser.value("document.querySelectorAll('img, b').length") == 0
    assert "modelled cycles" in browser.value("document.title")
    assert MODELLED in text_in(browser, "footer")


def test_zooming_in_labels_the_bars_and_dragging_moves_them(browser):
    whole, (x, y) = cycles_shown(browser), place_of_load(browser)
    assert not any("tload" in label for label in browser.value(LABELS))
    browser.mouse("Wheel", x, y, deltaX=0, deltaY=-900)
    assert any("tload" in label for label in browser.value(LABELS))
    start, end = cycles_shown(browser)
    assert start < whole[1] / 2 < end < start + whole[1] / 10
    browser.mouse("Pressed", x, y, button="left", clickCount=1)
    browser.mouse("Moved", x - 100, y, button="left")
    browser.mouse("Released", x - 100, y, button="left")
    assert cycles_shown(browser)[0] > start
    click_on(browser, "#fit")
    assert cycles_shown(browser) == whole


@pytest.mark.parametrize("box", ["#show-arrows", "#show-path"])
def test_arrows_and_the_critical_path_are_drawn(browser, box):
    click_on(browser, "#zoom-in")
    before = browser.value("canvas.toDataURL()")
    click_on(browser, box)
    assert browser.value("canvas.toDataURL()") != before


def test_a_bar_and_an_advice_lead_to_their_line(browser):
    browser.click(*place_of_load(browser))
    assert "pto.tload" in text_in(browser, ".chosen")
    click_on(browser, ".chosen")
    assert browser.value("document.querySelector('.chosen')") is None
    click_on(browser, "#advice button")
    assert "pto.tload" in text_in(browser, ".chosen")


@pytest.mark.parametrize("change", ["hangs", "is empty"])
def test_a_run_without_a_profile_or_without_ops_has_a_page(chromium, text, tmp_path, change):
    hangs = re.sub(r".*set_flag\[<PIPE_V>.*", "", text)
    path = tmp_path / "page.html"
    path.write_text(page_of(hangs, 1) if change == "hangs" else page_of(text, 0))
    chromium.open(path)
    assert ("stopped" in text_in(chromium, "h1")) == (change == "hangs")
    assert chromium.seen("Runtime.exceptionThrown") == []


def test_a_users_text_cannot_end_the_data(text):
    html = page_of(text, 2)
    assert html.count("</script>") == 2 and "<!--" not in html and html.isascii()
    assert data_of(html)["files"] == [[NAME, text]]


def test_a_long_run_is_cut_and_says_so(text, monkeypatch):
    monkeypatch.setattr(page, "MAX_INSTRUCTIONS", 10)
    data = data_of(page_of(text, 8))
    assert sum(len(track["ops"]) for track in data["tracks"]) == 10
    assert "The first 10 of 32 instructions are shown." in data["notes"]


def test_a_source_is_read_from_its_file_unless_that_is_gone(text, tmp_path):
    path = tmp_path / "kernel.pto"
    path.write_text(text, encoding="utf-8")
    run = ascendir.run(path, {"n": 1}, timeline=True)
    assert data_of(page.html_timeline(run, None, {}))["files"] == [[str(path), text]]
    path.unlink()
    assert data_of(page.html_timeline(run, None, {}))["files"] == []
