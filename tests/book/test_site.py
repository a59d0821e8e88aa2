"""Every page of each built book, read in headless Chromium with the network cut off."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname, urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from advgeo.studies.folders import PROJECT

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
PAGES = [
    page
    for folder in ("book", "notebooks")
    for page in sorted(PROJECT.glob(f"_build/*/html/{folder}/*.html"))
]
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and PAGES), reason="needs Chromium on the PATH, and `make book` first"
)

# The article's text, without the formulas that were typeset and without code.
PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("mjx-container, pre, code").forEach(node => node.remove());
    return article.textContent;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def local(url):
    return Path(url2pathname(urlparse(url).path))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: f"{path.parts[-4]}/{path.stem}")
def test_a_page_has_no_broken_formula_figure_link_or_slider(browser, path):
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.goto(path.as_uri())
    if page.locator("article .math").count():
        page.wait_for_function("window.MathJax?.startup?.promise")
        page.evaluate("MathJax.startup.promise.then(() => true)")
    assert faults == []

    assert page.locator("article .math:not(:has(mjx-container))").count() == 0
    assert page.locator("mjx-merror, mjx-mtext[style*=red], .problematic, .stderr").count() == 0
    assert not {"$", "\\"} & set(page.evaluate(PROSE))

    for source, alt in page.eval_on_selector_all("article img", "a => a.map(i => [i.src, i.alt])"):
        assert " " in alt, f"{source} has no description"
        with urlopen(source) as picture:  # a file, or a data URL
            assert np.asarray(Image.open(picture).convert("L")).std() > 5, f"{alt} is blank"
    for link in page.eval_on_selector_all("article a[href]", "all => all.map(a => a.href)"):
        assert not link.startswith("file:") or local(link).exists()
    for control in page.locator("div.slider").all():
        first = control.locator("img:visible").get_attribute("src")
        control.locator("input").press("End")
        assert control.locator("img:visible").get_attribute("src") != first
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.context.close()
