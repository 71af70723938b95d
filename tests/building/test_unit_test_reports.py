"""What `lakana test` gives to a CI system."""

from xml.etree import ElementTree

CASES = """
- {name: "<right> & \\"quoted\\"", expect: [{text: "a\\u0001"}]}
- {name: wrong, expect: [{text: b}]}
- {name: broken, expect: [{txt: b}]}
"""


def test_junit_and_json_have_each_case(project):
    project.write("assets/gold/a.sql", "SELECT 'a' || chr(1) AS text")
    project.write("tests/gold/a.yaml", CASES)
    report = project.lakana("test", "--junit", "out.xml", "--output", "json", code=1).json()
    assert [(case["line"], case["state"]) for case in report["cases"]] == [
        (2, "passed"),
        (3, "failed"),
        (4, "errored"),
    ]
    [suite] = ElementTree.parse(project.path / "out.xml").getroot()
    assert suite.attrib == {"name": "gold.a", "tests": "3", "failures": "1", "errors": "1"}
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        '<right> & "quoted"': [],
        "wrong": ["failure"],
        "broken": ["error"],
    }
    assert not (project.path / ".lakana").exists()
