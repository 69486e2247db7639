"""Finding, naming and sizing inserts in a laminate."""
