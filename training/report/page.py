"""The page: held-out figures beside the baselines, learning curves, and the settings."""

from importlib import resources
from typing import Any

from training.evaluation import CUTOFFS, K
from training.report.charts import line_chart
from training.report.markup import Markup, table, tag

_COLUMNS = {
    f"recall@{K}": f"Recall@{K}",
    f"ndcg@{K}": f"NDCG@{K}",
    f"head_recall@{K}": "Head recall",
    f"tail_recall@{K}": "Tail recall",
    f"coverage@{K}": "Coverage",
}
_CURVES = {
    "Training loss": {"loss": "loss"},
    f"Recall@{K} on tune": {
        f"recall@{K}": "the model",
        f"bundle_view_recall@{K}": "bundle view",
        f"item_view_recall@{K}": "item view",
    },
    f"NDCG@{K} on tune": {f"ndcg@{K}": "the model"},
    "KL between the views": {"kl_item_bundle": "item ‖ bundle", "kl_bundle_item": "bundle ‖ item"},
}


def render(summary: dict[str, Any], source: str) -> str:
    """`summary` is an experiment's, and `source` names the data."""
    title = f"{summary['model']} on {source}"
    style = resources.files("training.report").joinpath("style.css").read_text("utf-8")
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        tag("title", title),
        tag("style", Markup(style)),
    )
    body = tag(
        "body",
        tag("h1", title),
        tag(
            "p",
            "The head is the fifth of the bundles with most training interactions. Coverage is "
            f"the share of the catalogue that is in somebody's top {K}.",
        ),
        *(part for split in ("test", "tune") for part in _results(summary, split)),
        *_learning(summary),
        tag("h2", "Settings"),
        table(["Setting", "Value"], summary["settings"].items()),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def contenders(summary: dict[str, Any], split: str) -> dict[str, dict[str, float]]:
    """The figures of the model, and of all that it is compared with."""
    others = {name.replace("_", " "): of[split] for name, of in summary["baselines"].items()}
    return {summary["model"]: summary[split]} | others


def _results(summary: dict[str, Any], split: str) -> list[Markup]:
    if split not in summary:
        return []
    compared = contenders(summary, split)
    rows = (
        [name, *(f"{figures[key]:.4f}" if key in figures else "–" for key in _COLUMNS)]
        for name, figures in compared.items()
    )
    parts = [
        tag("h2", f"{split.capitalize()} split (users: {summary[split]['users']:,})"),
        table(["", *_COLUMNS.values()], rows),
    ]
    if split == "tune":
        return [*parts, tag("p", "The model was chosen on these users, so they flatter it.")]
    charts = (
        line_chart(
            f"{label} by list length",
            "K",
            CUTOFFS,
            {name: [found[f"{key}@{k}"] for k in CUTOFFS] for name, found in compared.items()},
        )
        for key, label in (("recall", "Recall"), ("ndcg", "NDCG"))
    )
    return [*parts, tag("div", *charts, class_="charts")]


def _learning(summary: dict[str, Any]) -> list[Markup]:
    if not (curve := summary["curve"]):
        return []
    charts = []
    for title, names in _CURVES.items():
        lines = {name: [e[key] for e in curve] for key, name in names.items() if key in curve[0]}
        if lines:
            epochs = range(1, len(curve) + 1)
            charts.append(line_chart(title, "epoch", epochs, lines, marked=summary["epochs"]))
    note = (
        f"Training took {summary['training_seconds']:,.1f} s. "
        f"The dashed rule marks epoch {summary['epochs']}, whose weights were kept."
    )
    return [tag("h2", "Learning"), tag("p", note), tag("div", *charts, class_="charts")]
