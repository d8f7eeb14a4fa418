"""Refusals stay small, and name what can be changed."""

import pytest


def test_a_refusal_does_not_grow_with_its_request(api):
    body = {"name": "many", "x" * 50_000: 0} | {f"k{number}": 0 for number in range(60_000)}
    refusal = api.post("/api/v1/experiments", json=body)
    assert refusal.status_code == 422
    assert len(refusal.content) < 5000
    assert refusal.json()["detail"].endswith("and 59,981 more")


@pytest.mark.parametrize("name", ["a\0b", "\N{ZERO WIDTH SPACE}", "\N{HANGUL FILLER} \N{WORD JOINER}", "\a"])
def test_a_name_must_be_visible_and_hold_no_nul(api, name):
    for body in ({"name": name}, {"name": "fine", "tags": [name]}):
        assert api.post("/api/v1/experiments", json=body).status_code == 422
    assert api.get("/api/v1/experiments").json()["total"] == 0


def test_a_reading_limit_is_named_as_the_server_sets_it(api, store):
    store.settings.max_columns = 2
    refusal = api.post("/api/v1/representations", files={"file": ("x.csv", b"1,2,3\n4,5,7\n2,1,9\n")})
    assert "DIRICHLENS_MAX_COLUMNS" in refusal.json()["detail"]
