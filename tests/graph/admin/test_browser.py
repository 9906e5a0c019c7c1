from playwright.sync_api import expect


def test_the_switcher_leads_to_another_space(browse, owner, stranger):
    page = browse(owner, "/admin/spaces/default/")
    page.get_by_label("Switch space").click()
    page.get_by_role("link", name="elsewhere").click()
    expect(page).to_have_url("/admin/spaces/elsewhere/")
