from playwright.sync_api import expect

from tests.graph.team.calling import authenticate

PASSWORD = "seven lanterns at noon"


def test_an_invited_teammate_joins_and_gives_an_agent_a_token(browse, owner):
    people = browse(owner, "/admin/people/")
    people.get_by_label("Username").fill("ann")
    people.get_by_role("button", name="Make a link").click()

    page = browse(None, people.locator("#link").inner_text())
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    page.get_by_role("link", name="Tokens", exact=True).click()
    page.get_by_label("Agent's name").fill("laptop")
    page.get_by_role("button", name="Create the token").click()

    assert authenticate(page.locator("#secret").inner_text()).signature == "ann via laptop"
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("laptop is revoked.")).to_be_visible()
