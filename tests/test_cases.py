"""Plays every case in tests/cases/**/*.test."""

import re
from pathlib import Path

import pytest

from harness.case_file import read_cases
from harness.case_runner import play
from harness.served import Served

FOLDER = Path(__file__).parent / "cases"
CASES = [case for path in sorted(FOLDER.rglob("*.test")) for case in read_cases(path)]


def case_id(case):
    words = re.sub(r"\W+", "_", case.name).strip("_")
    return f"{case.path.relative_to(FOLDER)}:{words}"


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_case(case, project, request):
    if difference := play(case, project, update=request.config.getoption("--update")):
        pytest.fail(difference, pytrace=False)


@pytest.mark.parametrize("case", [c for c in CASES if not c.is_embedded_only()], ids=case_id)
def test_case_on_a_server_with_postgres_and_s3(case, project, shared_storage):
    project.env |= shared_storage
    Served(project)
    if difference := play(case, project):
        pytest.fail(difference, pytrace=False)
