"""The user's own text in Settings, and Save as a skill."""

import shutil

from playwright.sync_api import expect
from support.scripted import python, say
from support.server import until


def test_the_text_from_settings_is_followed_and_named(lab, model):
    lab.page.evaluate("void jupyterapp.commands.execute('xagent:settings')")
    box = lab.page.get_by_role("textbox", name="Your instructions")
    box.press_sequentially("Be brief.\nUse euros.")
    lab.page.get_by_role("button", name="Save", exact=True).click()
    try:
        until(lambda: lab.server.json("GET", "api/chat/settings")["instructions"])
        model.script(say("Hi."))
        lab.run("%xagent Hi.").shows("Instructions: the text in Settings.")
        assert "Be brief.\nUse euros." in model.requests[0].text
    finally:
        lab.server.json("PATCH", "api/chat/settings", json={"instructions": None})


def test_a_run_is_saved_as_a_skill_that_the_next_request_can_name(lab, model):
    model.script(python("total = 3 + 4"), say("It is 7."), say("Again."))
    card = lab.run("%xagent --approve auto Add the café's sales up, by region.")
    shelf = lab.path.parent / ".agents"
    try:
        card.press("Save as a skill")
        expect(card.box("Name")).to_have_value("add-the-cafe-s-sales")
        lab.page.keyboard.type("Add up\n")
        card.shows("Saved as .agents/skills/add-up/SKILL.md.")
        file = shelf / "skills/add-up/SKILL.md"
        first = file.read_text("utf-8")

        card.press("Save as a skill")
        card.box("Name").fill("add-up")
        card.box("Description").fill("Adds sales.")
        card.press("Save")
        card.shows("There is already a skill in .agents/skills/add-up.")
        assert file.read_text("utf-8") == first
        card.press("Replace it")
        until(lambda: "description: Adds sales." in file.read_text("utf-8"))

        card.say("Use @add-up.")
        card.shows("Instructions: the skill add-up.")
        assert "```python\ntotal = 3 + 4\n```" in model.requests[-1].text
    finally:
        shutil.rmtree(shelf, ignore_errors=True)
