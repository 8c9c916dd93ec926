"""From the stored sessions to a judged session model."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from serving.arrays import Floats, Rows
from serving.sessions import SessionModel, SessionWeights
from serving.vocabulary import Vocabulary
from storage.database import Database
from storage.state import read_state
from storage.values import now
from training import gate
from training.fitted import Progress, Recipe, Report
from training.sessions import accuracy, cooccurrence, fitting, stored
from training.sessions.examples import Examples, Session, SessionData, make_examples
from training.sessions.exporter import export
from training.sessions.holdout import Slices, hold_out
from training.sessions.settings import DEFAULT
from training.tasks import SESSION_MODEL, TrainingTask, in_stage

_BASELINE, _IN_SERVICE = "item co-occurrence", "the session model in service"
_MAX_JUDGED = 3000


class Incumbent(NamedTuple):
    model: SessionModel
    metrics: dict[str, Any]


class SessionOutcome(NamedTuple):
    reason: str
    metrics: dict[str, Any]
    weights: SessionWeights | None = None  # if it passed
    retires_incumbent: bool = False  # which the stored clicks no longer bear out


def train_sessions(
    task: TrainingTask, incumbent: Incumbent | None, report: Report
) -> SessionOutcome | None:
    """None if there is too little to learn, or too little that is new, and nobody asked."""
    is_asked = task.recipe.model == SESSION_MODEL
    earlier = Recipe(
        model=SESSION_MODEL, settings=incumbent.metrics["settings"] if incumbent else {}
    )
    recipe = task.recipe if is_asked else earlier
    settings, read_at = recipe.settings_over(DEFAULT), now()
    with closing(Database(task.database_url)) as database:
        with database.read() as connection:
            removals = read_state(connection).removals
        visits = stored.read_visits(database, settings, required=is_asked)
    # An erasure or an undone import may have taken clicks that the model in service learned from.
    is_outdated = incumbent is not None and incumbent.metrics["removals"] != removals
    if not visits:
        reason = "too few sessions are left for a session model"
        return SessionOutcome(reason, {}, retires_incumbent=True) if is_outdated else None

    run = _Run(task.device, report)
    seen_until, rival = (incumbent.metrics["read_at"], incumbent.model) if incumbent else (0, None)
    slices = hold_out(visits, seen_until)
    fresh = sum(visit.known_since > seen_until for visit in visits)
    if len(slices.judge) < gate.MIN_CASES or fresh < gate.NEGLIGIBLE_SHARE * len(visits):
        if not (is_asked or is_outdated):
            return None
        # The model in service has seen these answers, so a stand-in is fitted without them.
        slices, rival = hold_out(visits), None
        if earlier.settings_over(DEFAULT) != settings:
            stand_in = run.fit("training the session model in service again", earlier, slices)
            rival = SessionModel(stand_in.weights)
    outcome = run.contest(recipe, slices, rival)
    record = {
        "settings": recipe.settings,
        "read_at": read_at,
        "removals": removals,
        "sessions": len(visits),
    }
    return outcome._replace(metrics=outcome.metrics | record)


class _Fit(NamedTuple):
    weights: SessionWeights
    data: SessionData
    epochs: int
    curve: list[dict[str, float]]


class _Run(NamedTuple):
    device: str
    report: Report

    def fit(self, stage: str, recipe: Recipe, slices: Slices, epochs: int | None = None) -> _Fit:
        settings = recipe.settings_over(DEFAULT)
        data = SessionData.of(slices.training, settings.window)
        stop = make_examples(slices.stop, data.items, settings.window)
        report = in_stage(stage, self.report)
        model, epochs, curve = fitting.fit(
            settings, data, stop, epochs=epochs, device=self.device, report=report
        )
        return _Fit(export(model, data.items, settings.window), data, epochs, curve)

    def contest(self, recipe: Recipe, slices: Slices, rival: SessionModel | None) -> SessionOutcome:
        """Fit on the earlier sessions and judge; if that passes, fit on all of them."""
        weights, data, epochs, curve = self.fit("training on sessions", recipe, slices)
        self.report(Progress("judging the session model"))
        candidate = SessionModel(weights)
        baseline = cooccurrence.scorer(data)
        gains = {
            "candidate": _gains(candidate, slices.judge),
            _BASELINE: _gains_of(baseline, data.items, candidate.window, slices.judge),
        } | ({_IN_SERVICE: _gains(rival, slices.judge)} if rival else {})
        if len(gains["candidate"]) < gate.MIN_CASES:
            return SessionOutcome("too few held-out sessions go on to another item", {})
        passed, reason, figures = _judge(gains)
        metrics = {"gate": figures, "epochs": epochs, "curve": curve}
        if not passed:
            # With no rival, the candidate is itself the stand-in for the model in service.
            is_stale = rival is None or gate.is_worse(gains[_IN_SERVICE], gains[_BASELINE])
            return SessionOutcome(reason, metrics, retires_incumbent=is_stale)

        everything = Slices([session for part in slices for session in part], [], [])
        final = self.fit("training on all sessions", recipe, everything, epochs).weights
        # It has now seen the answers, so only a broken fit can do worse than before.
        if gate.is_worse(_gains(SessionModel(final), slices.judge), gains["candidate"]):
            reason = "the session model passed, but came out worse when fitted on all sessions"
            return SessionOutcome(reason, metrics)
        return SessionOutcome(reason, metrics | {"items": len(final.ids)}, final)


def _gains(model: SessionModel, sessions: list[Session]) -> Floats:
    """As served, so that the gate also tries the export."""

    def scorer(clicks: Rows) -> Floats:
        return np.stack([model.chances(row) for row in clicks])

    return _gains_of(scorer, model.items, model.window, sessions)


def _gains_of(
    scorer: Callable[[Rows], Floats], items: Vocabulary, window: int, sessions: list[Session]
) -> Floats:
    """The API hides the items already clicked, so they are neither targets nor ranked."""
    examples = make_examples(sessions, items, window)
    is_new = [is_first for session in sessions for is_first in _first_clicks(session)[1:]]
    examples = Examples(*(part[is_new] for part in examples)).sample(_MAX_JUDGED)
    return accuracy.gains(accuracy.ranks(scorer, examples, items, hide_clicked=True))


def _first_clicks(session: Session) -> list[bool]:
    first = {item: place for place, item in reversed(list(enumerate(session)))}
    return [first[item] == place for place, item in enumerate(session)]


def _judge(gains: dict[str, Floats]) -> gate.Verdict:
    """A candidate must beat the baseline, and be no worse than the model in service."""
    own, means = gains["candidate"], {name: float(each.mean()) for name, each in gains.items()}
    if _IN_SERVICE in gains and gate.is_worse(own, gains[_IN_SERVICE]):
        passed, comparison, other = False, "worse", _IN_SERVICE
    else:
        passed = means["candidate"] > means[_BASELINE]
        comparison, other = "better" if passed else "no better", _BASELINE
    reason = (
        f"the session model's {accuracy.NDCG.upper()} on {len(own)} held-out clicks is "
        f"{means['candidate']:.4f}, {comparison} than {other} ({means[other]:.4f})"
    )
    figures = {name: {accuracy.NDCG: mean} for name, mean in means.items()}
    return gate.Verdict(passed, reason, {"clicks": len(own), **figures})
