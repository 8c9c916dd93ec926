from dataclasses import replace

import torch

from training.learning.validation import Validator


def test_cases_that_want_only_untaken_bundles_cannot_choose_an_epoch(planted):
    cases, cpu = planted.cases(), torch.device("cpu")
    cases = [case for case in cases if case.targets == cases[0].targets]
    without = {
        user: [b for b in taken if b not in cases[0].targets]
        for user, taken in planted.bundles.items()
    }
    assert len(Validator(planted.dataset(), cases, cpu)) == len(cases) > 0
    assert len(Validator(replace(planted, bundles=without).dataset(), cases, cpu)) == 0
