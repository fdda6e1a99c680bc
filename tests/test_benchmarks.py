"""The page of figures and the program that fills it. Nothing is timed."""

import re
import sys

import pytest

from benchmarks import __main__ as program
from benchmarks import page

OLD, NEW = "| a | b |\n|---|---|\n| 1 | 2 |\n", "| a |\n|---|\n| \\1 µs |\n"


def text(machine, first, second):
    tables = [table and f"\n{table}" for table in (first, second)]
    return (
        f"**Measured on:** {machine}\n\n<!-- cameras.peer -->\n{tables[0]}\nProse.\n\n{OLD}"
        f"\n<!-- growth -->\n{tables[1]}"
    )


@pytest.fixture
def write(tmp_path, monkeypatch):
    def run(before, printed, *names):
        monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
        monkeypatch.setattr(program, "_hardware", lambda _: "this one")
        monkeypatch.setattr(program, "_run", lambda name, _: printed[name])
        monkeypatch.setattr(sys, "argv", ["benchmarks", "--write", *names])
        page.PAGE.write_text(before, "utf-8")
        return program.main(), page.PAGE.read_text("utf-8")

    return run


def test_a_named_table_is_replaced_and_nothing_else(write):
    after = write(
        text("this one", OLD, OLD), {"cameras.peer": NEW.replace("|\n", "|\nA note\n")}, "cameras"
    )
    assert after == (0, text("this one", NEW, OLD))


@pytest.mark.parametrize("failure", [None, "Not installed\n", f"{NEW}\n{NEW}"])
def test_a_failure_loses_no_other_table_and_keeps_none_of_another_machine(write, failure):
    printed = {"cameras.peer": failure, "growth": NEW}
    assert write(text("another", OLD, OLD), printed) == (1, text("this one", "", NEW))
    assert write(text("this one", OLD, ""), printed) == (1, text("this one", OLD, NEW))


def test_one_table_cannot_be_written_into_the_page_of_another_machine(write, capsys):
    with pytest.raises(SystemExit):
        write(text("another", OLD, OLD), {}, "growth")
    assert "another machine" in capsys.readouterr().err


def test_the_page_names_only_tables_that_a_benchmark_prints():
    for name in page.names_in(page.PAGE.read_text("utf-8")):
        module, _, part = name.partition(".")
        source = (page.PAGE.parents[1] / "benchmarks" / f"{module}.py").read_text("utf-8")
        assert module in program._programs()
        assert not part or re.search(rf"^def {part}\(", source, re.MULTILINE), name
