"""The machinery behind `registry`: the core's own commands, and guards on what plugins return."""
