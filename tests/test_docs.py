"""Runs each page's examples in order, against a server of its own.

A `json` or `text` block right after an example is its output. JSON may leave fields out.
"""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from linclf.learning.hyperparameters import Hyperparameters
from service.settings import Settings
from tests.support.backing import program
from tests.support.server import ROOT, cut_to
from tests.support.tables import public

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLE = re.compile(
    r"(?:<!-- tested in (?P<elsewhere>\S+) -->\n)?```(?P<language>sh|python)\n(?P<code>.*?)```\n"
    r"(?:\n```(?P<kind>json|text)\n(?P<output>.*?)```)?",
    re.DOTALL,
)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_shell(code, expects_refusal):
    folders = [Path(sys.executable).parent, *(Path(program(x)).parent for x in ("curl", "jq"))]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "no_proxy": "*"}
    code = code if expects_refusal else f'curl() {{ command curl --fail-with-body "$@"; }}\n{code}'
    return subprocess.check_output(["bash", "-eo", "pipefail", "-c", code], env=env, text=True)


def run_python(code, variables):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, variables)
    return printed.getvalue()


@each_page([page for page in PAGES if EXAMPLE.search(page.read_text())])
def test_the_examples_print_what_the_page_shows(page, servers, tmp_path, monkeypatch):
    text, variables = page.read_text(), {}
    if "localhost:8000" in text:
        text = text.replace("localhost:8000", f"localhost:{servers('linclf-data').port}")
    for table in DOCS.glob("*.csv"):
        shutil.copy(table, tmp_path)
    if "@sonar.all-data.csv" in text:
        shutil.copy(public("sonar.all-data.csv"), tmp_path)
    monkeypatch.chdir(tmp_path)
    for example in EXAMPLE.finditer(text):
        code, shown = example["code"], example["output"]
        if example["elsewhere"]:
            assert (ROOT / example["elsewhere"]).exists()
            continue
        is_refusal = bool(re.search(r'"(code|error)": *["{]|"status": *4', shown or ""))
        is_refusal |= "jq -r .detail" in code
        printed = (
            run_shell(code, is_refusal)
            if example["language"] == "sh"
            else run_python(code, variables)
        )
        if example["kind"] == "json":
            assert cut_to(json.loads(shown), json.loads(printed)) == json.loads(shown), code
        elif shown:
            assert printed.strip() == shown.strip(), code
    for name in re.findall(r"\(pictures/(.*?)\)", text):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG"), name
        if folder := os.environ.get("SCREENSHOTS"):
            shutil.copy(tmp_path / name, folder)


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]
    assert page.parent == ROOT or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_table_of_settings_has_every_setting_and_its_default():
    rows = re.findall(
        r"^\| `LINCLF_(\w+)` \| `?(.*?)`? \|", (DOCS / "settings.md").read_text(), re.M
    )
    assert dict(rows) == {
        name.upper(): "unset" if field.default in (None, "") else str(field.default).lower()
        for name, field in Settings.model_fields.items()
    }


def test_the_table_of_hyperparameters_has_them_all():
    table = (DOCS / "algorithms.md").read_text().split("## Hyperparameters")[1]
    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == list(Hyperparameters.model_fields)
