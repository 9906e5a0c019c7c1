"""The manual's examples, run as they stand, and the page that lists the routes."""

import os
import re
import subprocess

from tests.fixtures import bearer
from tests.processes import ROOT, program


def test_the_examples_print_what_the_manual_says(live_url, curator):
    for name in ("curl", "jq"):
        program(name)
    script = "".join(re.findall(r"```bash\n(.*?)```", (ROOT / "docs/rest.md").read_text(), re.DOTALL))
    variables = {"SERVER": live_url, "TOKEN": bearer(curator)["Authorization"].split()[1], "no_proxy": "*"}
    done = subprocess.run(
        [program("bash"), "-eu", "-c", script],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines() == re.findall(r"^# (.*)", script, re.MULTILINE)


def test_the_routes_page_works_with_no_other_server(browse, curator):
    page = browse(None, "/api/docs/")
    page.get_by_role("button", name="Authorize").click()
    token = page.locator(".auth-container", has_text="Bearer")
    token.get_by_role("textbox").fill(bearer(curator)["Authorization"].split()[1])
    token.get_by_role("button", name="Apply credentials").click()
    token.get_by_role("button", name="Close").click()
    page.get_by_text("List the spaces that this credential can open.").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    assert '"slug": "default"' in page.locator(".live-responses-table").inner_text()
