"""Whatever users call things, and whatever numbers they log, plots show it as it is."""

import re
import sys

import numpy as np
from playwright.sync_api import expect

from tests.dashboard.watching import plot, rows_of, visit
from tests.support.seed import add_representation

TEXTS = sorted(
    ["%{y}", "a %{x:.2f}", "$a$", "<b>b</b>", "&#37;&amp;", "constructor", "__proto__", "50%", "1e3"]
)


def log(server, id, **body):
    server.client.post(f"/api/v1/experiments/{id}/metrics", json=body).raise_for_status()


def test_labels_stay_text_on_an_axis_under_the_pointer_and_in_a_table(page, idle):
    labels = np.repeat(TEXTS, 2)
    layer = add_representation(idle.store, np.random.default_rng(0).normal(size=(len(labels), 2)), labels)
    visit(page, f"{idle.url}/representations/{layer.id}")
    card = plot(page, "labels")
    expect(card.locator("g.xtick")).to_have_text(TEXTS)
    card.locator(".point").nth(TEXTS.index("%{y}")).hover(force=True)
    expect(card.locator(".hovertext")).to_have_text("%{y}: 2 rows")
    assert [row["Label"] for row in rows_of(page, "labels")] == TEXTS


def test_names_stay_text_in_a_legend_and_a_title(page, idle):
    id = add_representation(idle.store, np.eye(3)).experiment_id
    for condition in TEXTS:
        for position in (0, 1):
            log(idle, id, condition=condition, position=position, values={"%{z}": position})
    visit(page, f"{idle.url}/experiments/{id}")
    card, names = plot(page, "curve"), [f"{each}, %{{z}}" for each in TEXTS]
    expect(card.locator(".legendtext")).to_have_text(names)
    expect(card.locator(".y2title")).to_have_text("%{z}")
    assert [row["series"] for row in rows_of(page, "curve")][::2] == names


def test_a_metric_that_diverges_to_the_largest_number_is_drawn(page, idle):
    id = add_representation(idle.store, np.eye(3)).experiment_id
    for position, value in enumerate([1, 1e300, 1.7e308, -sys.float_info.max, 2]):
        log(idle, id, position=position, values={"loss": value})
    visit(page, f"{idle.url}/experiments/{id}")
    line = plot(page, "curve").locator(".scatterlayer .js-line").get_attribute("d")
    heights = [-float(y) for y in re.findall(r",([-\d.]+)", line)]
    assert (heights.index(max(heights)), heights.index(min(heights)), len(heights)) == (1, 3, 5)
    assert float(rows_of(page, "curve")[2]["y"]) == 1.7e308
