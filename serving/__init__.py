"""From a history and a snapshot to a ranked list. No torch, SQL or HTTP."""
