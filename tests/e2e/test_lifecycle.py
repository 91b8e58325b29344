"""docs/lifecycle.md says what the code does."""

import re

from lab import ROOT


def test_the_diagram_is_the_table_that_the_simulator_checks():
    drawn = re.findall(r"^  (\w+) --> (\w+): (.*)$", (ROOT / "docs/lifecycle.md").read_text(), re.M)
    listed = re.findall(r'\{"(\w+)", "(\w+)"([^}]*)\}', (ROOT / "tests/sim/diagram.hpp").read_text())

    assert listed
    assert {(start, end, "(docker run)" in label) for start, end, label in drawn} == {
        (start, end, "docker_run" in rest) for start, end, rest in listed
    }


def test_the_page_names_every_state_and_event():
    source = "".join((ROOT / "src/lifecycle" / name).read_text() for name in ("state.hpp", "events.hpp"))
    names = set(re.findall(r'name = "(\w+)"', source))

    assert names
    assert names - set(re.findall(r"\w+", (ROOT / "docs/lifecycle.md").read_text())) == set()
