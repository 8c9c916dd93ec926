"""The worker: models, trainer, evaluation, exporter and promotion gate."""
