import random

import numpy as np
import pytest
from sqlalchemy import true

from serving.history import History
from storage import log, tables
from storage.records import Event
from tests.planted import plant
from training import evaluation, gate, stored
from training.candidate import IN_SERVICE
from training.dataset import Case
from training.evaluation import Lists


def store(service, events):
    with service.database.write() as connection:
        log.append(connection, events)


def serving(service):
    return service.answer("u0-0")["model_version"]


def newcomers():
    return [event._replace(user_id=f"{event.user_id}-new") for event in plant(seed=1).events()]


def test_noise_is_allowed_for_but_a_steady_loss_is_not():
    rival = np.tile([0.0, 1.0], 50)
    assert not gate.is_worse(rival, rival)
    assert not gate.is_worse(rival[::-1] - 0.05, rival)
    assert gate.is_worse(rival - 0.05, rival)


def test_a_gain_on_new_accounts_does_not_hide_a_loss_on_established_users():
    established = np.arange(1000) < 100
    cases = [Case(f"{n}", History(), frozenset()) for n in range(1000)]
    candidate, rival = (
        Lists([], hits[:, None], np.ones(1000, int)) for hits in (~established, established)
    )
    assert gate.judge(cases, candidate, {"rival": rival}, np.zeros(1000, bool)).passed
    verdict = gate.judge(cases, candidate, {"rival": rival}, established)
    assert not verdict.passed
    assert "100 established users is 0.0000, worse than rival (1.0000)" in verdict.reason


def test_the_decision_is_recorded_by_length_of_history(service, planted):
    planted.store(service.database)
    job = service.train()
    assert (job["status"], job["promoted"]) == ("succeeded", True)
    assert "no worse than popularity" in job["reason"]
    figures = job["metrics"]["gate"]
    assert figures["candidate"]["ndcg@20"] > 2 * figures["popularity"]["ndcg@20"]
    assert (
        sum(part["users"] for part in figures["by_bundles_in_history"].values()) == figures["users"]
    )


def test_the_model_put_in_service_has_learned_the_held_out_events_too(trained, planted):
    [model] = trained.ok("GET", "/admin/models")["models"]
    assert model["metrics"]["bundle_edges"] == sum(map(len, planted.bundles.values()))


def test_with_fresh_events_the_model_in_service_is_a_rival(trained):
    store(trained, newcomers())
    job = trained.train()
    assert job["promoted"]
    assert job["metrics"]["gate"][IN_SERVICE]["recall@20"] > 0.9  # by fold-in


@pytest.mark.parametrize("fresh", [[], newcomers()], ids=["nothing new", "fresh events"])
@pytest.mark.parametrize("recipe", [{"model": "popularity"}, {"learning_rate": 1e-9}])
def test_a_worse_model_never_replaces_a_good_one(trained, fresh, recipe):
    before = serving(trained)
    store(trained, fresh)
    job = trained.train(**recipe)
    assert (job["status"], job["promoted"], job["model_version"]) == ("succeeded", False, None)
    assert f", worse than {IN_SERVICE}" in job["reason"]
    assert serving(trained) == before
    assert [folder.name for folder in trained.settings.models_folder.iterdir()] == [before]


def test_a_flood_of_carts_with_no_purchase_to_judge_by_still_meets_a_rival(trained, planted):
    bundles = list(planted.contents)
    # Bots tie each bundle, over and over, to an unrelated one.
    pairs = zip(bundles, random.Random(0).sample(bundles, len(bundles)), strict=True)
    carts = [(f"bot-{pair}-{n}", bundle) for pair in pairs for n in range(100) for bundle in pair]
    store(trained, [Event(bot, "bundle", bundle, "cart") for bot, bundle in carts])
    job = trained.train()
    assert job["metrics"]["gate"][IN_SERVICE]["recall@20"] > 0.9


def test_recent_guests_do_not_switch_the_gate_off(service, planted):
    events = planted.events()
    random.Random(0).shuffle(events)
    store(service, [event._replace(timestamp=10**12 + n) for n, event in enumerate(events)])
    assert service.train()["promoted"]
    guests = [
        Event(None, "bundle", "b0-0", timestamp=10**12 + 10**6 + n, session_id=f"{n}")
        for n in range(300)
    ]
    store(service, guests)
    with service.database.read() as connection:
        assert stored.read_stored(connection).test
    job = service.train(learning_rate=1e-9)
    assert (job["promoted"], f"worse than {IN_SERVICE}" in job["reason"]) == (False, True)


def test_events_that_were_stored_again_do_not_count_as_unseen(trained, planted):
    with trained.database.write() as connection:
        log.append_again(connection, true())
    assert trained.train()["promoted"]
    assert not trained.train(learning_rate=1e-9)["promoted"]


def test_a_stand_in_keeps_the_second_stage_of_the_model_in_service(trained, monkeypatch):
    assert trained.train(second_stage=True)["promoted"]
    scored, score = [], evaluation.score

    def record(ranker, *arguments, **options):
        scored.append(ranker.snapshot.manifest.has_links)
        return score(ranker, *arguments, **options)

    monkeypatch.setattr(evaluation, "score", record)
    assert IN_SERVICE in trained.train()["metrics"]["gate"]
    assert set(scored) == {True, False}


def test_a_launch_that_was_only_viewed_is_still_placed_by_its_items(trained, planted):
    trained.ok("PUT", "/bundles/launch", {"items": planted.contents["b0-0"]})
    trained.send_events({"session_id": "guest", "bundle_id": "launch", "type": "view"})
    assert trained.train()["promoted"]
    assert "launch" in trained.top("u0-0", k=10)
    snapshot = trained.context.recommender.model.snapshot
    assert snapshot.unproven.nonzero()[0].tolist() == [snapshot.bundles.rows["launch"]]


def test_an_unjudged_recipe_does_not_replace_a_judged_one(trained):
    with trained.database.write() as connection:
        log.remove(connection, tables.events.c.position > 40)
    assert "another recipe is in service" in trained.train(learning_rate=1e-9)["reason"]
    assert trained.train()["promoted"]


def test_a_diverged_model_fails_the_job(trained):
    before = serving(trained)
    job = trained.train(learning_rate=1e30)
    assert (job["status"], job["promoted"], job["attempts"]) == ("failed", False, 1)
    assert "diverged" in job["reason"]
    assert serving(trained) == before


@pytest.mark.parametrize("contents", [{}, {"b0": ["pen"], "b1": ["pen", "ink"], "b2": []}])
def test_a_tiny_shop_gets_its_first_model(service, contents):
    service.ok(
        "PUT", "/bundles", [{"bundle_id": id_, "items": items} for id_, items in contents.items()]
    )
    service.buy("owns-all", *(f"b{n}" for n in range(5)))
    service.buy("ann", "b0")
    service.send_events({"user_id": "ann", "item_id": "pen"})
    job = service.train()
    assert job["promoted"]
    assert "too little data to judge" in job["reason"]
    assert service.top("owns-all") == []
    assert sorted(service.top("ann")) == ["b1", "b2", "b3", "b4"]
    assert service.answer("ann")["source"] == "model"


def test_a_tiny_shops_model_is_not_replaced_by_one_that_blew_up(service):
    for user in range(10):
        service.buy(f"u{user}", f"b{user}", f"b{user + 1}")
    assert service.train()["promoted"]
    job = service.train(learning_rate=100)
    assert (job["promoted"], "diverged" in job["reason"]) == (False, True)


def test_an_empty_database_is_explained(service):
    job = service.train()
    assert (job["status"], "nothing to learn from" in job["reason"]) == ("failed", True)
