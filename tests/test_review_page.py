"""The reviewer's page, in a real browser."""

import pytest
from checked import checked
from test_explain import browser  # noqa: F401

from gpg.tracing.checking.review import entry, review_page

MARKUP = "</p><script>document.title='x'</script><img src=x>"
SOURCE = f"Crews rescued 40 people from the farms. The school will open. {MARKUP}"
SUMMARIES = {
    "fine": "Crews rescued people.",
    "bad": "The school will open. Crews secretly rescued 14 people.",
}


@pytest.fixture
def page(browser):  # noqa: F811
    named = [*SUMMARIES.items(), (MARKUP, f"It will open {MARKUP}")]
    entries = [
        entry(number, SOURCE, checked(SOURCE, summary), {"system": name})
        for number, (name, summary) in enumerate(named, 1)
    ]
    entries.append(entry(4, SOURCE, checked(SOURCE, "It opens.", "there is no model"), {}))
    page, errors = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_content(review_page(entries))
    yield page
    page.close()
    assert not errors


def shown(page):
    return page.locator(".entry:visible .name > b").all_text_contents()


def test_the_unjudged_and_the_riskiest_come_first_and_only_doubted_words_are_marked(page):
    assert shown(page)[:2] == ["Row 4", "Row 2"]
    line = page.locator(".line[data-verdict=unsupported]")
    assert line.locator(".sentence mark").all_text_contents() == ["secretly", "14"]
    assert line.locator("blockquote mark").all_text_contents() == ["40"]
    assert not page.locator(".line[data-verdict=supported] mark").count()


def test_it_is_filtered_and_walked_by_keyboard(page):
    for key in ("j", "j", "j", "k", "j", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".entry").nth(2).get_attribute("open") == ""
    page.keyboard.press("/")
    page.keyboard.type("BAD")
    assert (shown(page), page.locator("output").text_content()) == (["Row 2"], "1 of 4 shown")
    page.locator("[type=search]").fill("")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    assert shown(page) == ["Row 4", "Row 2"]


def test_texts_stay_text(page):
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert page.locator(".source p").first.text_content() == SOURCE


def test_a_passage_stands_beside_its_sentence_and_on_a_phone_under_it(page):
    def boxes():
        return [
            page.locator(f".line[data-verdict=unsupported] > {part}").bounding_box()
            for part in ("div", "blockquote")
        ]

    left, right = boxes()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    page.set_viewport_size({"width": 320, "height": 700})
    upper, lower = boxes()
    assert upper["y"] + upper["height"] <= lower["y"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
