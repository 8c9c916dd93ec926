"""SMDG, the model of what an anonymous visitor will click next."""
