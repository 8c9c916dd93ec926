"""The links, the listwise fit, and the second stage from training to its explanations."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from serving import snapshot_files
from serving.catalogue import Catalogue
from serving.explanations import explain
from serving.history import History
from serving.ranker import Ranker
from serving.second_stage import Edges, Links
from serving.snapshot import Calibration, Manifest
from tests.planted import group_of, plant
from tests.service import QUICK
from training import evaluation, links, models
from training.exporter import export
from training.fitted import Recipe
from training.listwise import Choice, fit_weights
from training.reordering import fit_second_stage


def test_links_are_the_largest_damped_cosines():
    draw = np.random.default_rng(0)
    edges = (draw.random((30, 8)) * (draw.random((30, 8)) < 0.4)).astype(np.float32)
    damped = edges / np.sqrt(np.log2(1 + np.maximum((edges > 0).sum(1, keepdims=True), 1)))
    columns = damped / np.linalg.norm(damped, axis=0)
    cosines = columns.T @ columns - np.eye(8)
    matrix = sparse.csr_array(edges)
    found = links.strongest(matrix, matrix, is_square=True, width=3)
    assert found.bundles.tolist() == np.argsort(-cosines)[:, :3].tolist()
    np.testing.assert_allclose(found.strengths, -np.sort(-cosines)[:, :3], rtol=1e-5)


def test_a_user_who_took_everything_costs_no_square():
    everything = sparse.csr_array(np.ones((1, 3000), np.float32))
    found = links.strongest(everything, everything, width=300)
    assert np.count_nonzero(found.strengths, axis=1).tolist() == [200] * 3000


def test_affinity_by_hand():
    table = Links(np.array([[2, 1], [0, 0], [1, 0]]), np.array([[0.9, 0.5], [0, 0], [0.25, 0]]))
    edges = Edges(np.array([0, 2]), np.array([3.0, 4.0]))
    assert table.affinity(edges, np.array([1, 2, 7])) == pytest.approx(
        [math.sqrt((3 * 0.5 + 4 * 0.25) / 5), math.sqrt(3 * 0.9 / 5), 0]
    )
    assert table.affinity_without_each(edges, 1) == pytest.approx([0.5, math.sqrt(0.5)])


def test_the_fit_finds_the_weights_that_made_the_choices():
    draw, choices = np.random.default_rng(0), []
    for _ in range(3000):
        scores, *features = draw.normal(size=(3, draw.integers(5, 15))) * [[2], [1], [10]]
        utility = 0.5 * (scores + 3 * features[0] - 0.1 * features[1])
        chosen = np.argmax(utility + draw.gumbel(size=len(scores)))
        choices.append(Choice(scores, np.array(features), np.arange(len(scores)) == chosen))
    assert fit_weights(choices) == pytest.approx([3, -0.1], rel=0.1)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """A model that has learned next to nothing, without and with its second stage."""
    planted, folder = plant(), tmp_path_factory.mktemp("snapshot")
    data, catalogue = planted.dataset(), Catalogue.of(planted.contents)
    fitted = models.fit(Recipe(settings=QUICK | {"learning_rate": 1e-9}), data, epochs=1)
    manifest = Manifest(model="hypermlbr", settings={"second_stage": True})
    first = Ranker(export(fitted, data, manifest), catalogue)
    stage = fit_second_stage(first, planted.cases()[::2])
    snapshot_files.save(first.calibrated(Calibration(second_stage=stage)).snapshot, folder)
    return first, Ranker(snapshot_files.load(folder), catalogue)


def test_it_helps_users_that_it_was_not_fitted_on(stages, planted):
    before, after = (evaluation.score(r, planted.cases()[1::2], 4).recall(4).mean() for r in stages)
    assert before < 0.6
    assert after > 0.9


def test_too_few_cases_fit_no_second_stage(stages, planted):
    assert fit_second_stage(stages[0], planted.cases()[:20]) is None


def scores(ranker, history):
    ranked = ranker.rank(ranker.query("u0-0", history), ranker.catalogue.eligible, 1000)
    return dict(zip(ranked.rows.tolist(), ranked.scores.tolist(), strict=True))


def test_a_reason_is_what_the_score_loses_without_it(stages):
    ranker, history = (
        stages[1],
        History({"b1-0": 1, "b1-1": 0.4, "b6-0": 1}, {"i1-0": 1, "i1-5": 1}),
    )
    row = ranker.catalogue.ids.rows["b1-4"]
    [explanation] = explain(ranker, "u0-0", history, np.array([row]))
    for kind, field in (("bundle", "bundles"), ("item", "items")):
        strongest = explanation.reasons[kind][0]
        rest = {id_: w for id_, w in getattr(history, field).items() if id_ != strongest.id}
        lost = scores(ranker, history)[row] - scores(ranker, replace(history, **{field: rest}))[row]
        assert strongest.contribution == pytest.approx(lost, rel=1e-3)


def test_a_bundle_added_after_training_keeps_its_first_stage_score(stages, planted):
    catalogue = Catalogue.of(planted.contents | {"new": ["i0-0", "i0-1"]})
    catalogue.update(1, catalogue.bundles[-1:], {})
    before, after = (scores(Ranker(r.snapshot, catalogue), planted.history("u0-0")) for r in stages)
    assert [row for row in before if before[row] == after[row]] == [96]


def test_the_service_fits_it_and_still_filters_and_pages(service, planted):
    planted.store(service.database)
    assert service.train(second_stage=True)["promoted"]
    first = service.answer("u2-0", k=4, explain=True)
    assert {group_of(entry["bundle_id"]) for entry in first["bundles"]} == {2}
    best = first["bundles"][0]
    assert best["score"] > 0.1 - sum(d**2 for d in best["explanation"]["distances"].values())
    rest = service.top("u2-0", k=1000, cursor=first["next_cursor"])
    assert len({*rest, *(entry["bundle_id"] for entry in first["bundles"])}) == len(rest) + 4 == 92
    assert {group_of(id_) for id_ in service.top("u2-0", k=8, tag="group5")} == {5}
