"""A card whose user logs out in another tab."""

from playwright.sync_api import expect
from support import access
from support.scripted import say
from support.server import Server

from .lab import ARGUMENTS, Lab


def test_a_card_stays_connected_until_its_user_logs_out_and_then_stays_off(
    browser, model, tmp_path
):
    arguments = [*ARGUMENTS, access.checked_often(tmp_path)]
    model.script(say("One."), say("Two."), say("Three."), say("Four."))
    with (
        Server(tmp_path, model.environment, arguments, app="jupyterlab") as server,
        browser.new_context() as tabs,
    ):
        sockets = []
        tabs.on("page", lambda page: page.on("websocket", lambda socket: sockets.append(socket)))
        lab = Lab(Tabs(tabs), server)
        task = server.task()
        task.wait("completed")
        card = lab.show(task)
        card.say("More.")
        card.shows("Two.")
        ours = [socket for socket in sockets if "/api/chat/" in socket.url]
        # The feed, the page and the view each have a socket.
        assert [socket.is_closed() for socket in ours] == [False] * 3

        tabs.new_page().goto(f"{server.url}logout")
        expect(card.find(".xa-lost")).to_contain_text("You have logged out")
        task.say("Unseen.")
        task.until(lambda detail: detail["answer"] == "Three.")
        # JupyterLab holds the token, so its next request gets the browser a new login cookie.
        lab.page.evaluate("jupyterapp.serviceManager.sessions.refreshRunning()")
        expect(card.root).not_to_contain_text("Three.")
        lab.close()
        lab.open(kernel=False)  # A card that is drawn afterwards does not connect either.
        expect(card.find(".xa-lost")).to_be_visible()
        assert [socket for socket in sockets if "/api/chat/" in socket.url] == ours
        assert all(socket.is_closed() for socket in ours)

        lab.reload()
        card.say("Again.")
        card.shows("Four.")
        assert not lab.errors


class Tabs:
    """Stands for the browser, whose own `new_page` gives each page cookies of its own."""

    def __init__(self, context):
        self.new_page = lambda viewport: context.new_page()
