"""Findings and changes on the pages, in a browser."""

from playwright.sync_api import expect

import dirichlens as dl
from tests.dashboard.watching import plot, visit
from tests.support.browser import accessibility_problems
from tests.support.findings import MOVED, add_networks
from tests.support.inline import drain


def test_findings_and_changes_appear_as_the_analyses_finish(page, idle):
    id = add_networks(idle.client, idle.store)
    visit(page, f"{idle.url}/experiments/{id}")
    expect(page.locator("#findings")).to_contain_text("Findings appear once a mixture has finished")
    drain(idle.store)
    with dl.Client(idle.url) as client:
        experiment = client.experiment(id)
        expect(page.locator("#findings li")).to_have_text(experiment.findings)
        assert experiment.changes("fresh", "base").layers[1].status == "rewritten"
        analysis = experiment.analyses()[1]
        own = analysis.findings

    page.locator("#plot-changes").scroll_into_view_if_needed()
    expect(plot(page, "changes")).to_contain_text("Likeness")
    rows = page.locator("#changed-layers tbody tr")
    expect(rows).to_contain_text(["unchanged", "changed"])
    rows.get_by_role("button", name=f"{len(MOVED)} examples").click()
    expect(page.locator("#regrouped li")).to_have_count(len(MOVED))
    page.keyboard.press("Escape")
    page.get_by_label("The curve after").select_option("fresh")
    expect(rows).to_contain_text(["rewritten", "rewritten"])
    assert accessibility_problems(page) == []

    visit(page, analysis.url)
    expect(page.locator("#findings li")).to_have_text(own)
