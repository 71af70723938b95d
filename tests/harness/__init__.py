"""What the end-to-end tests share. docs/development.md describes it."""

from harness.project import LAKANA, ROOT, SHARED_DATA, Project, Result

__all__ = ["LAKANA", "ROOT", "SHARED_DATA", "Project", "Result"]
