"""What a person does on the web page. The fixtures are in tests/serving/conftest.py."""

import io
from pathlib import Path

import openpyxl

from harness.served import LocalPage

JOBS = """\
repo: project
jobs:
  yearly:
    select: ["gold.*"]
    upstream: true
    schedule: {cron: "@yearly", timezone: Europe/Oslo}
    export: {to: out.duckdb}
"""


def open_local(page, project):
    page.goto(LocalPage(project).link)
    page.wait_for_url("**/dev/graph")


def sign_in(page, server, token):
    page.goto(server.url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_url("**/dev/graph")


def visit(page, view):
    page.goto(f"{page.url.partition('#')[0]}#/dev/{view}")


def card(page, name):
    return page.locator(f'[data-asset="{name}"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def run_query(page, sql):
    page.get_by_role("textbox", name="SQL").press("Control+a")
    page.keyboard.insert_text(sql)
    page.keyboard.press("Control+Enter")


def download(page, button):
    with page.expect_download() as started:
        press(page, button)
    return Path(started.value.path()).read_bytes()


def download_workbook(page):
    """Returns the rows of its only sheet."""
    [sheet] = openpyxl.load_workbook(io.BytesIO(download(page, "Download workbook")))
    return [list(row) for row in sheet.values]


def editor(page):
    return page.get_by_role("textbox", name="SQL")


def cells(page):
    return page.locator(".grid td")


def slow_down(page, times):
    """Slows the page's processor, in a browser that can."""
    if page.context.browser.browser_type.name == "chromium":
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": times})


def wait_for_beats(page, count):
    """Waits until the page has asked what has changed, so many times more."""
    for _ in range(count):
        page.wait_for_event("response", lambda response: "/pulse?" in response.url)


def add_person(project, name, *grant):
    """Returns the person's token and their grant."""
    project.lakana("principal", "create", name)
    granted = project.json("grant", "create", "--principal", name, *grant)
    return project.json("token", "issue", name, "laptop")["token"], granted
