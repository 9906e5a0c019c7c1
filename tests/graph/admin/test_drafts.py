"""Typed text and ticks outlive Back, refusals and the actions beside them, in real Chromium."""

from playwright.sync_api import expect

from graph import writes
from graph.models import Change
from tests.browser import page_url, sign_in
from tests.fixtures import agent_of, create, facts, store


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def row(page, text):
    return page.locator("li.fact", has_text=text)


def edit(page, text):
    """The editor takes the focus a moment after it appears, and with it whatever is being typed."""
    press(row(page, text), "Edit")
    expect(page.locator("textarea:focus")).to_have_value(text)


def ticked(page):
    return page.locator(":is(li.fact, .proposal):has([form=ticked]:checked)")


def test_a_tick_stays_with_its_fact(browse, writer, agent):
    store(writer, "ledger", "Alpha")
    page = browse(writer, page_url(writer, "facts"))
    row(page, "Alpha").get_by_role("checkbox").check()
    page.get_by_role("link", name="Alpha").click()
    expect(page.locator("h1")).to_contain_text("A fact about")
    store(agent, "ledger", "Beta")
    page.go_back()
    expect(ticked(page)).to_contain_text("Alpha")

    row(page, "Alpha").get_by_role("button", name="Pin").dblclick()
    expect(ticked(page)).to_contain_text("Pinned")
    page.get_by_text("Move to…").click()
    page.get_by_label("Entity to move to").fill("nowhere")
    press(page, "Move")
    expect(page.get_by_role("status")).to_contain_text("There is no entity named “nowhere”")
    press(page, "Delete")
    page.get_by_role("link", name="Cancel").click()
    expect(ticked(page)).to_contain_text("Pinned")
    press(page, "Delete")
    expect(page.locator("li.fact")).to_contain_text("Alpha")
    press(page, "Delete")
    expect(page.get_by_role("status")).to_contain_text("Deleted the fact “Alpha”")
    assert facts(writer) == {"ledger": ["Beta"]}


def test_open_editors_outlive_other_actions_and_still_notice_a_newer_version(browse, writer, curator):
    create(writer, "shop")
    entity = create(writer, "ledger", "Beta", "Gamma").result.created[0].entity
    alpha = store(writer, "ledger", "Alpha")
    page = browse(writer, page_url(writer, "entity", entity.uid))
    page.get_by_label("Add a fact").fill("half a thought")
    row(page, "Gamma").get_by_role("checkbox").check()
    edit(page, "Alpha")
    mine = page.locator(f"#editor-{alpha}")
    mine.get_by_label("Fact").fill("Alpha, corrected")
    writes.edit_observations(curator, edits=[{"id": alpha, "text": "Alpha, theirs"}])

    edit(page, "Beta")
    other = page.locator(f".editor form:not(#editor-{alpha})")
    other.get_by_label("About").fill("shop")
    press(other, "Save")
    expect(page.get_by_role("status")).to_contain_text("Moved the fact “Beta” to “shop”")
    expect(page.get_by_label("Add a fact")).to_have_value("half a thought")
    expect(ticked(page)).to_contain_text("Gamma")
    expect(mine.get_by_label("Fact")).to_have_value("Alpha, corrected")

    press(mine, "Save")
    expect(mine.get_by_role("alert")).to_contain_text("carol changed this")
    press(mine, "Save")
    expect(row(page, "Alpha, corrected")).to_be_visible()
    press(page, "Add")
    expect(row(page, "half a thought")).to_be_visible()
    expect(page.get_by_label("Add a fact")).to_have_value("")
    expect(page.locator(".editor")).to_have_count(0)


def test_a_good_retry_clears_the_word_that_the_server_cannot_be_reached(chromium, live_url, curator):
    """Without `browse`, which would fail on the console's report of the refused request."""
    store(curator, "ledger", "Gamma")
    with chromium.new_context(base_url=live_url) as context:
        sign_in(context, curator, live_url)
        page = context.new_page()
        page.goto(page_url(curator, "facts"))
        page.route("**/facts/*/", lambda route: route.abort("connectionrefused"), times=1)
        press(row(page, "Gamma"), "Pin")
        expect(page.get_by_role("status")).to_contain_text("cannot be reached")
        press(row(page, "Gamma"), "Pin")
        expect(row(page, "Gamma")).to_contain_text("Pinned")
        expect(page.get_by_text("cannot be reached")).to_have_count(0)


def test_a_rewording_goes_with_every_way_of_approving(browse, curator, writer):
    create(curator, "ledger")
    reviewed = agent_of(writer, needs_review=True)
    for text in ("one", "two", "junk"):
        store(reviewed, "ledger", text)
    page = browse(curator, page_url(curator, "review"))
    cards = page.locator(".proposal")
    press(cards.nth(1), "Edit")
    page.locator("textarea:focus").fill("two, reworded")
    cards.nth(1).get_by_role("checkbox").check()
    press(cards.nth(2), "Reject")
    expect(cards).to_have_count(2)
    expect(ticked(page).get_by_label("Text 1")).to_be_visible()
    press(page, "Approve selected")
    expect(cards).to_have_count(1)

    expect(page.locator(".proposal:focus")).to_be_visible()
    page.keyboard.press("e")
    page.locator("textarea:focus").fill("one, reworded")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert facts(curator) == {"ledger": ["two, reworded", "one, reworded"]}


def test_an_import_stops_if_its_file_changed_after_the_preview(browse, writer, tmp_path):
    file = tmp_path / "CLAUDE.md"
    file.write_text("# Rules\n\n- Deploys freeze on Fridays\n")
    page = browse(writer, page_url(writer, "import"))
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    file.write_text("# Rules\n\n- Something else entirely, and longer\n")
    press(page, "Import into default")
    expect(page.get_by_text("CLAUDE.md has changed since you chose it")).to_be_visible()
    assert not Change.objects.exists()

    page.context.clear_cookies()
    page.get_by_role("link", name="JSON Lines").click()
    expect(page.locator("h1")).to_have_text("Sign in")
