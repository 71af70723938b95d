"""A team's set-up under load and random faults. docs/reliability.md describes it."""
