"""From a trained model to the ONNX graph that serves it."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from serving.sessions import SessionWeights
from serving.vocabulary import Vocabulary
from training.learning.graph import unit
from training.sessions.encoder import SessionEncoder
from training.sessions.smdg import Smdg, probabilities


class _Predictor(nn.Module):
    def __init__(self, encoder: SessionEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, clicks: Tensor, vectors: Tensor) -> Tensor:
        return probabilities(self.encoder, clicks, vectors)


def export(model: Smdg, items: Vocabulary, window: int) -> SessionWeights:
    vectors, graph = unit(model.items.detach()).cpu(), io.BytesIO()
    # The tracing exporter is deprecated, but its successor would add many seconds to each job.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Predictor(copy.deepcopy(model.encoder).cpu()),
            (torch.zeros(1, window, dtype=torch.int64), vectors),
            graph,  # type: ignore[arg-type]
            input_names=["clicks", "vectors"],
            dynamo=False,
        )
    return SessionWeights(graph.getvalue(), vectors.numpy(), items.ids)
