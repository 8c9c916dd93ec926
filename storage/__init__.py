"""Everything that is stored: the event log, the catalogue, jobs, models and keys."""
