"""The contract that every model keeps."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from serving import snapshot_files
from serving.catalogue import Catalogue
from serving.history import History
from serving.ranker import Ranker
from serving.snapshot import Manifest
from storage.errors import InputError
from tests.planted import QUICK_TSN, group_of
from tests.service import QUICK
from training import evaluation, models
from training.exporter import export
from training.fitted import DivergedError, Recipe

PAPER = {"epochs": 30, "batch_size": 256, "learning_rate": 0.01, "negatives": 32, "dimension": 32}
LIGHT = {"epochs": 12, "batch_size": 256, "learning_rate": 0.03, "dimension": 16}
RECIPES = {
    "default": Recipe(settings=QUICK),
    "paper": Recipe(model="hypermlbr-paper", settings=PAPER),
    "crosscbr": Recipe(model="crosscbr", settings=LIGHT),
    "crosscbr, deep": Recipe(
        model="crosscbr", settings=LIGHT | {"layers": 2, "augmentation": "message"}
    ),
    "calbrec": Recipe(model="calbrec", settings=LIGHT),
    "tsn": Recipe(model="tsn", settings=QUICK_TSN),
    "dssm": Recipe(model="dssm", settings=QUICK_TSN),
    **{
        f"{name}={value}": Recipe(settings=QUICK | {name: value})
        for name, value in [
            ("geometry", "euclidean"),
            ("predict_with", "item"),
            ("predict_with", "bundle"),
            ("mask_weight", 0),
            ("mutual_weight", 0),
            ("learn_curvature", True),
        ]
    },
}
FAMILIES = ("default", "crosscbr", "calbrec", "tsn")
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


def ranker_for(planted, recipe, **options):
    data = planted.dataset()
    snapshot = export(models.fit(recipe, data, **options), data, Manifest(model=recipe.model))
    return Ranker(snapshot, Catalogue.of(planted.contents))


def changed(name, **settings):
    return Recipe(model=RECIPES[name].model, settings=RECIPES[name].settings | settings)


def recall_at_4(ranker, planted):
    """Each user has four bundles of their group left, so the best is 1 and chance is 0.04."""
    return evaluation.score(ranker, planted.cases(), 4).recall(4).mean()


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_it_learns_and_serves_what_it_learned(planted, recipe, tmp_path):
    data = planted.dataset()
    fitted = models.fit(recipe, data)
    snapshot_files.save(export(fitted, data, Manifest(model=recipe.model)), tmp_path)
    ranker = Ranker(snapshot_files.load(tmp_path), Catalogue.of(planted.contents))
    assert recall_at_4(ranker, planted) > 0.8
    for user in ("u0-0", "u7-3"):
        folded_in = ranker.query(user, planted.history(user)).vectors
        for view, vector in zip(fitted.views, folded_in, strict=True):
            trained = view.metric.query(view.users[data.users.rows[user]])
            np.testing.assert_allclose(vector, trained, rtol=1e-4, atol=1e-4)
    newcomers = [case._replace(user="newcomer") for case in planted.cases()]
    assert evaluation.score(ranker, newcomers, 4).recall(4).mean() > 0.7


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_each_device_learns_with_validation(planted, device):
    ranker = ranker_for(planted, RECIPES["default"], validation=planted.cases()[::2], device=device)
    assert recall_at_4(ranker, planted) > 0.8


def test_none_unsets_only_a_setting_that_can_be_unset():
    recipe = Recipe(model="tsn", settings={"graph": "none", "weight_decay": "none"})
    settings = models.resolve(recipe).settings
    assert (settings.graph, settings.weight_decay) == ("none", None)


def test_a_user_is_known_though_a_relu_zeroes_some_coordinates(planted):
    ranker = ranker_for(planted, RECIPES["default"], epochs=1)
    for view in ranker.snapshot.views:
        view.users.messages[:, 0] = 0
    assert ranker.query("u0-0", planted.history("u0-0")) is not None


def test_an_untrained_model_fails_the_planted_test(planted):
    frozen = Recipe(settings=QUICK | {"learning_rate": 1e-9})
    assert recall_at_4(ranker_for(planted, frozen), planted) < 0.6


@pytest.mark.parametrize("name", ["default", "crosscbr"])
def test_the_one_hop_offset_is_the_users_own_embedding_in_both_views(planted, name):
    bundle_view, item_view = ranker_for(planted, RECIPES[name]).snapshot.views
    np.testing.assert_allclose(bundle_view.users.offsets, item_view.users.offsets, atol=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_same_seed_gives_the_same_model(planted, name):
    first, again, other = (
        models.fit(changed(name, seed=seed), planted.dataset(), epochs=2).views[0].bundles
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_early_stopping_returns_the_best_epochs_weights(planted):
    data, cases = planted.dataset(), planted.cases()
    recipe = Recipe(settings=QUICK | {"epochs": 40, "min_epochs": 1, "patience": 2})
    fitted = models.fit(recipe, data, cases)
    quality = [epoch["recall@20"] + epoch["ndcg@20"] for epoch in fitted.curve]
    assert fitted.epochs == np.argmax(quality) + 1 == len(quality) - 2
    assert np.array_equal(
        fitted.views[0].users, models.fit(recipe, data, epochs=fitted.epochs).views[0].users
    )
    served = evaluation.score(
        Ranker(export(fitted, data, Manifest(model="")), Catalogue.of(planted.contents)), cases
    )
    assert served.ndcg().mean() == pytest.approx(
        fitted.curve[fitted.epochs - 1]["ndcg@20"], abs=0.005
    )


@pytest.mark.parametrize(
    ("missing", "view"), [("items", "bundle"), ("contents", "bundle"), ("bundles", "item")]
)
@pytest.mark.parametrize("name", FAMILIES)
def test_a_view_with_no_edges_switches_itself_off(planted, name, missing, view):
    views = [view, "item"] if (name, missing) == ("tsn", "contents") else [view]  # items have text
    planted = replace(planted, **{missing: {id_: [] for id_ in getattr(planted, missing)}})
    ranker = ranker_for(planted, changed(name, epochs=5 if name == "tsn" else 15))
    assert [v.kind for v in ranker.snapshot.views] == views
    lists = evaluation.score(ranker, planted.cases(), 1).rows
    own = [
        group_of(ranker.catalogue.ids.ids[rows[0]]) == group_of(user)
        for user, rows in zip(planted.held_out, lists, strict=True)
    ]
    assert np.mean(own) > 0.8


@pytest.mark.parametrize("name", FAMILIES)
def test_it_passes_the_gate_and_answers_a_newcomer(service, planted, name):
    planted.store(service.database)
    assert service.train(RECIPES[name].model, **RECIPES[name].settings)["promoted"]
    service.buy("newcomer", "b3-0", "b3-1", "b3-2")
    assert {group_of(id_) for id_ in service.top("newcomer", k=3)} == {3}


def test_a_fixed_weight_decay_takes_the_place_of_regularisation(planted):
    data = planted.dataset()
    fixed, scaled = (
        models.fit(changed("default", **settings), data, epochs=1).views[0].users
        for settings in ({"weight_decay": 0.5}, {"regularisation": 0.5 * data.bundle_edges.nnz})
    )
    assert np.array_equal(fixed, scaled)


def test_divergence_is_an_error(planted):
    with pytest.raises(DivergedError, match="diverged"):
        ranker_for(planted, Recipe(settings=QUICK | {"learning_rate": 1e30}))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Recipe(model="svd"), "no model 'svd'; choose from hypermlbr"),
        (Recipe(settings={"margn": 1}), "no setting 'margn'"),
        (Recipe(settings={"margin": "wide"}), "margin: Input should be a valid number"),
        (Recipe(settings={"margin": "nan"}), "margin: Input should be a finite number"),
        (Recipe(settings={"mask_low": 0.9}), "mask_low must not exceed mask_high"),
    ],
)
def test_a_bad_recipe_is_explained(recipe, message):
    with pytest.raises(InputError, match=message):
        models.resolve(recipe)


def test_a_missing_gpu_is_explained(planted):
    with pytest.raises(InputError, match="no such GPU"):
        models.fit(Recipe(), planted.dataset(), device="cuda:99")


def test_a_newcomer_borrows_the_offsets_of_those_who_took_their_bundles(planted):
    ranker = ranker_for(planted, RECIPES["default"])
    snapshot, history = ranker.snapshot, History({"b3-0": 1.0, "b3-1": 1.0})
    placer = snapshot.views[1].users
    mean, borrowed = placer.offsets.mean(axis=0), []
    for bundle in history.bundles:
        takers = snapshot.users.known_rows(u for u, b in planted.bundles.items() if bundle in b)
        borrowed.append((placer.offsets[takers] - mean).sum(axis=0) / (len(takers) + 10))
    vector = placer.place(None, *(ranker.known_edges(history, kind) for kind in ("item", "bundle")))
    np.testing.assert_allclose(vector, mean + np.mean(borrowed, axis=0), atol=1e-5)
