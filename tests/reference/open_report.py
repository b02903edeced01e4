"""open_report.py PAGE OUTPUT [PICTURE]: what Firefox shows of a report."""

import json
import os
import sys
from pathlib import Path

from selenium import webdriver

SHOWN = """
const texts = (selector, root = document) => [...root.querySelectorAll(selector)].map((node) => node.innerText);
const rows = (name) => [...document.querySelectorAll(`.${name} tbody tr`)].map((row) => texts("th, td", row));
return {
  title: document.title,
  headings: texts("h2"),
  elements: [...new Set([...document.querySelectorAll("body *")].map((node) => node.localName))],
  classes: rows("classes"),
  confusion: rows("confusion"),
  mistakes: texts(".mistakes p"),
  dots: document.querySelectorAll(".scatter circle").length,
  overflows: document.documentElement.scrollWidth > window.innerWidth,
};
"""

programs = Path(sys.executable).parent
options = webdriver.FirefoxOptions()
options.add_argument("--headless")
options.binary_location = str(programs / "FirefoxApp" / "firefox")
libraries = {"LD_LIBRARY_PATH": str(programs.parent / "lib")}
service = webdriver.FirefoxService(str(programs / "geckodriver"), env=os.environ | libraries)
with webdriver.Firefox(options, service) as browser:
    browser.set_window_size(1200, 900)
    browser.get(Path(sys.argv[1]).resolve().as_uri())
    Path(sys.argv[2]).write_text(json.dumps(browser.execute_script(SHOWN)))
    if len(sys.argv) > 3:
        browser.get_full_page_screenshot_as_file(sys.argv[3])
