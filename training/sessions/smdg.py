"""SMDG (Liu and Wang): self-supervised session recommendation on multi-density graphs."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from serving.sessions import NO_ITEM
from training.learning.graph import embedding_table, gather, unit
from training.learning.model import Learner
from training.sessions import batches, losses
from training.sessions.encoder import Encoded, SessionEncoder
from training.sessions.examples import SessionData
from training.sessions.settings import SmdgSettings

_BFLOAT_FROM = 10_000  # examples; with fewer, compiling its kernels takes longer than they save


class Smdg(Learner):
    def __init__(self, data: SessionData, settings: SmdgSettings, device: torch.device) -> None:
        super().__init__()
        self._settings, self._device = settings, device
        rows = np.column_stack([data.examples.targets, data.examples.clicks])
        self._examples = torch.as_tensor(rows, device=device)
        self._dtype = _quickest_type(device, len(rows))
        self.items = embedding_table(len(data.items), settings.dimension, settings.initial_norm)
        self.encoder = SessionEncoder(settings)

    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        settings, examples = self._settings, batches.shuffled(self._examples)
        count = round(len(examples) * settings.auxiliary_share) if settings.auxiliary_weight else 0
        favour_rare = settings.auxiliary_sampling == "inverse"
        drawn = batches.drawn(examples, count, favour_rare=favour_rare) if count else examples[:0]
        dealt = zip(batches.deal(examples, steps), batches.deal(drawn, steps), strict=True)
        return (self._loss(main, extra) for main, extra in dealt if any(map(len, main)))

    def _loss(self, main: list[Tensor], auxiliary: list[Tensor]) -> Tensor:
        settings = self._settings
        groups = [(m, a) for m, a in zip(main, auxiliary, strict=True) if len(m) + len(a)]
        blocks = [torch.cat([m, a, _shortened(a)]) for m, a in groups]
        sampled = torch.randperm(len(self.items), device=self._device)[: settings.negatives]
        *block_vectors, sampled_vectors = self._look_up([*blocks, sampled])
        negatives = losses.Negatives(sampled, sampled_vectors, len(self.items))

        errors, twins = [], []
        for (own, extra), rows, vectors in zip(groups, blocks, block_vectors, strict=True):
            count, encoded = len(own), self._encode(rows[:, 1:], vectors[:, 1:])
            head = Encoded(*(part[:, :count] for part in encoded))
            errors.append(
                losses.next_item(
                    head, own, vectors[:count], negatives, settings.smoothing, self._dtype
                )
            )
            twins.append(encoded.overall[:, count:].unflatten(1, (2, len(extra))))
        loss = torch.cat(errors).mean()
        if any(map(len, auxiliary)):
            loss = loss + settings.auxiliary_weight * losses.contrast(
                *torch.cat(twins, 2).unbind(1)
            )
        return loss

    def _look_up(self, blocks: list[Tensor]) -> list[Tensor]:
        """Unit vectors, in one look-up: each would make a gradient the size of the table."""
        rows = torch.cat([block.flatten() for block in blocks]).clamp(min=0)
        parts = unit(gather(self.items, rows)).split([block.numel() for block in blocks])
        return [part.view(*block.shape, -1) for part, block in zip(parts, blocks, strict=True)]

    def _encode(self, clicks: Tensor, vectors: Tensor) -> Encoded:
        vectors = functional.dropout(vectors.to(self._dtype), self._settings.dropout)
        with torch.autocast(
            self._device.type, enabled=self._dtype != torch.float32, dtype=torch.bfloat16
        ):
            encoded: Encoded = self.encoder(clicks, vectors)
        return encoded


def probabilities(encoder: SessionEncoder, clicks: Tensor, items: Tensor) -> Tensor:
    """(sessions, items): the chance that each comes next. `items` are the unit vectors."""
    rows = torch.where(clicks == NO_ITEM, clicks[:, :1], clicks)
    queries, gate, _ = encoder(clicks, items[rows])
    terms = (queries.transpose(0, 1) @ items.t()).exp()
    is_own = torch.zeros_like(terms[:, 0]).scatter(1, rows, 1.0)[:, None]
    own = terms * is_own
    others = terms - own
    repeat, explore = gate.exp().permute(2, 1, 0)[..., None] / len(queries)
    repeated = (repeat / own.sum(-1, keepdim=True)).transpose(-1, -2) @ own
    explored = (explore / (others.sum(-1, keepdim=True) + 1e-20)).transpose(-1, -2) @ others
    chances: Tensor = (repeated + explored).squeeze(1)
    return chances


def _shortened(rows: Tensor) -> Tensor:
    return torch.cat([rows[:, :1], batches.without_one_click(rows[:, 1:])], 1)


def _quickest_type(device: torch.device, examples: int) -> torch.dtype:
    """bfloat16 is several times quicker on a CPU that has it, and far slower on any other."""
    has_it = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_it and examples >= _BFLOAT_FROM else torch.float32
