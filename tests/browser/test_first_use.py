"""A server that has no model yet, and whose operator has every action ask."""

import pytest
from playwright.sync_api import expect
from support.scripted import NAME, fail, python, say
from support.server import Server, until

from .lab import ARGUMENTS, SERVER_SETTINGS, Lab


@pytest.fixture(scope="module")
def new_lab(browser, model_server, tmp_path_factory):
    environment = model_server.environment
    del environment["XAGENT_MODEL"]
    arguments = [*ARGUMENTS, "--XAgent.allow_auto_approve=False"]
    with Server(tmp_path_factory.mktemp("new"), environment, arguments, app="jupyterlab") as server:
        lab = Lab(browser, server)
        with lab.page:
            yield lab


@pytest.fixture
def lab(new_lab, model):
    yield new_lab
    new_lab.server.json("PATCH", SERVER_SETTINGS, json={"model": None})
    new_lab.tidy()


def test_the_first_run_asks_which_model_to_use_and_offers_nothing_that_is_forbidden(lab, model):
    model.script(python("1"))
    card = lab.run("%xagent Hi.")

    expect(card.find(".xa-choices button").first).to_contain_text("The embedded model")
    expect(card.find(".xa-choices button").last).to_contain_text("A key was found")
    assert not model.requests
    card.box("Answer").fill(NAME)
    with lab.page.expect_response(f"**/{SERVER_SETTINGS}"):
        card.press("Answer")
    expect(card.approvals).to_have_count(1)
    card.shows(NAME)

    card.press("Options")
    expect(card.root.get_by_label("Mode", exact=True)).to_be_visible()
    expect(card.root.get_by_role("checkbox")).to_have_count(0)
    expect(card.button("Allow for this task")).to_have_count(0)


def test_the_dialog_tests_and_saves_the_model_and_offers_nothing_that_is_forbidden(lab, model):
    model.script(fail(401, "Bad key"), say("OK"))
    lab.command("xagent:settings")
    dialog = lab.page.locator(".jp-Dialog")
    expect(dialog.locator("label input")).to_have_count(1)

    name = dialog.get_by_role("textbox", name="Model")
    name.fill("gpt")
    name.press("Enter")
    expect(dialog).to_contain_text("The settings were not saved")
    dialog.get_by_role("button", name="Close").click()
    expect(name).to_have_value("gpt")

    name.fill(NAME)
    for words in "OPENAI_API_KEY", f"{NAME} answered.":
        dialog.get_by_role("button", name="Test connection").press("Enter")
        expect(dialog.get_by_role("status")).to_contain_text(words)
    dialog.get_by_role("button", name="Save").click()
    until(lambda: lab.server.json("GET", SERVER_SETTINGS)["model"] == NAME)
