# SPDX-License-Identifier: MIT
"""The flame graph as people use it, in Chromium and in Firefox, whose theme is dark here."""

import json
import random
import re

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import Jitctl, wait_until
from harness.firefox import firefox
from harness.viewers import chromium

ROW = 18
DEEP = ";".join(f"p.Deep.level{i}" for i in range(80))
LONG = "p.A." + "a" * 60 + "!"
BEFORE = f"""\
[worker-0];p.Main.run_[0];p.Cart.total_[3];p.Item.price_[3] 10
[worker-0];p.Main.run_[0];p.Cart.total_[4];p.Item.price_[i] 20
[worker-0];p.Main.run_[0];p.Cart.total_[4] 20
[worker-1];p.Main.run_[0];p.Tax.rate_[4];p.Item.price_[4] 20
[worker-1];{DEEP} 25
[worker-1];{LONG} 5
"""
AFTER = BEFORE.replace("price_[4] 20", "price_[4] 25").replace(f"[worker-1];{LONG} 5\n", "")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    choose = random.Random(1).choices
    names = [f"p.Class{i}.method" for i in range(4)]
    many = "".join(
        f"p.Main.run;{';'.join(choose(names, k=9))};p.Leaf.n{i} 1\n" for i in range(10**5)
    )
    for name, text in {"before": BEFORE, "after": AFTER, "many": many}.items():
        (directory / name).write_text(text)
    with Jitctl() as jitctl:
        jitctl("report", directory / "before", "--threads", "-o", directory / "graph.html")
        jitctl("report", directory / "many", "-o", directory / "many.html")
        jitctl("diff", directory / "before", directory / "after", "-o", directory / "diff.html")
    return directory, many


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with chromium() if request.param == "chromium" else firefox(dark=True) as opened:
        yield opened


class Page:
    def __init__(self, browser, path):
        self.browser, self.run = browser, browser.execute_script
        browser.get("about:blank")
        browser.get(path.as_uri())
        self.run("window.errors = []; addEventListener('error', (it) => errors.push(it.message))")

    def get(self, selector, member="innerText"):
        return self.run(f"return document.querySelector(arguments[0]).{member}", selector)

    def shows(self, selector, text):
        wait_until(lambda: text in self.get(selector), f"{selector} shows {text!r}")

    def press(self, *keys, holding=None):
        chain = ActionChains(self.browser, duration=0)
        chain = chain.key_down(holding) if holding else chain
        chain.send_keys(*keys)
        (chain.key_up(holding) if holding else chain).perform()

    def tab_to(self, selector):
        here, there = self.run(
            "const all = [...document.querySelectorAll('*')];"
            "return [document.activeElement, document.querySelector(arguments[0])]"
            ".map((it) => all.indexOf(it))",
            selector,
        )
        for _ in range(20):
            if self.get(selector, "matches(':focus')"):
                return
            self.press(Keys.TAB, holding=Keys.SHIFT if there < here else None)
        pytest.fail(f"the Tab key does not reach {selector}")

    def point(self, row, across, click=False):
        box = self.get(".viewport", "getBoundingClientRect().toJSON()")
        chain = ActionChains(self.browser, duration=0)
        x, y = box["x"] + across * box["width"], box["y"] + (row + 0.5) * ROW
        chain.w3c_actions.pointer_action.move_to_location(x, y)
        (chain.click() if click else chain).perform()

    def pasted(self):
        self.run(
            "const area = document.createElement('textarea');"
            "document.body.prepend(area); area.focus()"
        )
        self.press("v", holding=Keys.CONTROL)
        return self.run("const area = document.activeElement; area.remove(); return area.value")

    def rows(self):
        return [line.split("\t")[:-1] for line in self.get("tbody").strip().splitlines()]

    def state(self):
        switches = [
            name for name in ("reverse", "split", "table") if self.get(f".{name}", "checked")
        ]
        return self.get(".name"), self.get(".search", "value"), switches


@pytest.fixture
def open_page(browser, pages):
    opened = []
    yield lambda name: opened.append(Page(browser, pages[0] / f"{name}.html")) or opened[-1]
    assert opened[-1].run("return window.errors ?? []") == []


def test_the_address_holds_the_view_by_keyboard_alone(open_page, browser):
    page = open_page("graph")
    page.tab_to(".viewport")
    assert page.get(".viewport", "matches(':focus-visible')")
    assert page.run("return getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.press(Keys.DOWN * 3, Keys.ENTER)
    states = [("all", "", []), page.state()]
    page.press("/", "price")
    states.append(page.state())
    page.tab_to(".split")
    page.press(" ")
    states.append(page.state())
    assert states[-1] == ("p.Cart.total", "price", ["split"])
    page.shows(".matched", "50.0% of all samples, and 60.0% of the zoomed frame")

    page.tab_to(".viewport")
    page.press(Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    numbers = page.get(".numbers")
    assert numbers.startswith("10.0% of all, 10 samples") and "tier 3 100.0%" in numbers
    browser.refresh()
    assert (page.get(".name"), page.get(".numbers")) == ("p.Item.price", numbers)
    for earlier in reversed(states):
        page.run("history.back()")
        wait_until(lambda: page.state() == earlier, f"Back gives {earlier}")
    assert page.get(".reset", "disabled") and page.get(".matched") == ""

    page.run("history.go(2)")
    wait_until(lambda: page.state() == states[2], "Forward gives the search")
    page.press(Keys.ESCAPE)
    assert page.state() == states[1]
    page.tab_to(".viewport")
    page.press(Keys.BACKSPACE)
    assert page.get(".name") == "p.Main.run"
    page.press(Keys.HOME)
    assert page.state() == states[0]
    back = "{key: 'ArrowLeft', altKey: true, bubbles: true, cancelable: true}"
    assert page.get(".viewport", f"dispatchEvent(new KeyboardEvent('keydown', {back}))")


def test_search_copy_and_table_by_keyboard_alone(open_page):
    page = open_page("graph")
    for text, answer in [
        ("[worker-0]", "50.0% of all samples. It is in 1 place"),
        ("  tax.RATE ", "20.0%"),
        ("[worker-7]", "No frame matches"),
        ("cart|tax", "70.0%"),
        ("total(", "no valid regular expression"),
        ("(a+)+$", "takes too long"),
        ("price", "It is in 2 places"),
    ]:
        page.tab_to(".reverse")
        page.press("/", text)
        page.shows(".matched", answer)
    places = []
    for holding in (None, None, None, Keys.SHIFT):
        page.press(Keys.ENTER, holding=holding)
        places.append((page.get(".numbers")[:5], page.get(".matched")[-7:]))
    assert places == [("30.0%", "1 of 2."), ("20.0%", "2 of 2.")] * 2

    page.tab_to(".viewport")
    page.press("c")
    assert page.pasted() == "p.Item.price"
    page.tab_to(".copy-stack")
    page.press(Keys.ENTER)
    assert page.pasted() == "p.Item.price\np.Tax.rate\np.Main.run\n[worker-1]"

    page.press(Keys.ESCAPE)
    page.tab_to(".reverse")
    page.press(" ")
    page.tab_to(".viewport")
    page.press(Keys.DOWN * 2, Keys.RIGHT, Keys.UP)
    assert (page.get(".name"), page.get(".numbers")[:5]) == ("p.Item.price", "50.0%")
    page.tab_to(".table")
    page.press(" ")
    assert page.rows()[0] == ["50.0%", "50.0%", "p.Item.price"]
    page.tab_to("th:nth-child(2) button")
    page.press(Keys.ENTER)
    assert page.rows()[0] == ["0.0%", "70.0%", "p.Main.run"]
    page.tab_to("td button")
    page.press(Keys.ENTER)
    page.press(Keys.ENTER)
    assert page.state() == ("p.Main.run", '"p.Main.run"', ["reverse"])


def test_the_mouse(open_page):
    page = open_page("graph")
    page.run("document.querySelector('.viewport').scrollTop = 180")
    page.point(15, 0.6)
    page.point(15, 0.61)
    page.shows(".tip", "p.Deep.level23")
    page.press("c")
    top = page.get(".viewport", "getBoundingClientRect().y")
    page.point(15, 0.6, click=True)
    assert page.get(".name") == "p.Deep.level23" and page.get(".tip", "hidden")
    assert page.get(".viewport", "scrollTop") == 180
    assert page.get(".viewport", "getBoundingClientRect().y") == top
    page.point(3, 0.5)
    assert not page.get(".tip", "hidden")
    page.press(Keys.ESCAPE)
    assert page.get(".tip", "hidden") and page.get(".name") == "p.Deep.level23"
    page.point(4, 0.5)
    page.point(-3, 0.5)
    assert page.get(".tip", "hidden")
    assert page.pasted() == "p.Deep.level23"


def contrast(*colours):
    def luminance(colour):
        parts = [it / 255 for it in colour[:3]]
        linear = [it / 12.92 if it <= 0.04045 else ((it + 0.055) / 1.055) ** 2.4 for it in parts]
        return sum(it * weight for it, weight in zip(linear, (0.2126, 0.7152, 0.0722))) + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


def pixel(page, row, across):
    return page.run(
        "const canvas = document.querySelector('canvas');"
        "const [x, y] = [arguments[1] * canvas.width, arguments[0] * 18 + 2];"
        "return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]",
        row,
        across,
    )


def test_contrast(open_page):
    def colour(selector, name):
        style = f"getComputedStyle(document.querySelector({json.dumps(selector)})).{name}"
        return [int(it) for it in re.findall(r"\d+", page.run(f"return {style}"))]

    page = open_page("graph")
    paper = colour("body", "backgroundColor")
    assert contrast(colour(".numbers", "color"), paper) >= 4.5
    assert contrast(colour(".search", "borderTopColor"), paper) >= 3
    for keys in ([Keys.ESCAPE], ["/", "total"]):
        page.press(*keys)
        for row in range(5):
            box = pixel(page, row, 0.05)
            assert box[3] == 255 and contrast(box, (0x14, 0x17, 0x1C)) >= 4.5


def test_the_differential_graph(open_page):
    page = open_page("diff")
    page.point(2, 0.62)
    page.shows(".tip", "p.Tax.rate\n20.0% before, 25.0% after: +5.0 points")
    grew, same = pixel(page, 2, 0.62), pixel(page, 2, 0.2)
    assert grew[0] > grew[2] + 100 and abs(same[0] - same[2]) < 20
    page.tab_to(".before")
    page.press(" ")
    gone = pixel(page, 1, 0.98)
    assert gone[2] > gone[0] + 100
    page.tab_to(".table")
    page.press(" ")
    assert sorted(page.rows()[:2]) == [
        ["+5.0", "50.0%", "55.0%", "+5.0", "p.Item.price"],
        ["−5.0", "5.0%", "0.0%", "−5.0", LONG],
    ]


def test_a_hundred_thousand_stacks(open_page, pages, browser):
    page = open_page("many")
    assert page.get(".numbers") == "100.0% of all, 100,000 samples"
    page.press("/", "n99999", Keys.ENTER)
    assert page.get(".name") == "p.Leaf.n99999"
    browser.refresh()
    page.tab_to(".copy-stack")
    page.press(Keys.ENTER)
    assert page.pasted().split("\n")[::-1] == pages[1].splitlines()[-1].split()[0].split(";")
    page.press(Keys.ESCAPE)
    page.tab_to(".reverse")
    page.press(" ")
    page.tab_to(".table")
    page.press(" ")
    page.shows("caption", "The first 200 of 100,005 methods")
