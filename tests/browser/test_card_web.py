from playwright.sync_api import expect
from support.scripted import call, say
from support.site import Site


def test_a_fetch_shows_its_address_and_why_it_asks_under_auto_approve(lab, model):
    with Site() as site, Site() as other:
        there = other.page("/rates", "<h1>Rates</h1>", "text/html")
        model.script(call("fetch_url", url=site.redirect("/latest", there)), say("Read."))
        card = lab.run("%xagent --approve auto Look the rates up.")
        expect(card.approvals).to_contain_text(f"GET {site.url}/latest")
        expect(card.approvals).to_contain_text("because 127.0.0.1 is a private or local address.")
        expect(card.button("Allow for this task")).to_have_count(0)
        card.press("Allow")
        expect(card.approvals).to_contain_text(f"GET {there}")
        expect(card.approvals).to_contain_text("redirects to another port")
        card.press("Allow")
        card.shows("Read.")
        assert other.paths == ["/rates"]
