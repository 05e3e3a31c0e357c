"""Tables for tests: the public ones, and small made-up ones."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linclf.tables.profile import ReadOptions
from linclf.tables.reader import read_file
from tests.support.server import ROOT

PUBLIC = Path(os.environ.get("TEST_DATA_DIR", ROOT.parent / "shared" / "data"))
IRIS = ROOT / "service" / "datasets" / "example-iris.csv"

# From Jason Brownlee's perceptron tutorial.
TEN_ROWS = """x1,x2,y
2.7810836,2.550537003,0
1.465489372,2.362125076,0
3.396561688,4.400293529,0
1.38807019,1.850220317,0
3.06407232,3.005305973,0
7.627531214,2.759262235,1
5.332441248,2.088626775,1
6.922596716,1.77106367,1
8.675418651,-0.242068655,1
7.673756466,3.508563011,1
"""


def public(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"needs the public table {name}; set TEST_DATA_DIR")
    return PUBLIC / name


def each_public_table(labelled=False):
    if not (PUBLIC / "manifest.json").exists():
        skip = pytest.mark.skip(reason="needs the public tables; set TEST_DATA_DIR")
        return pytest.mark.parametrize("entry", [pytest.param(None, marks=skip)])
    entries = json.loads((PUBLIC / "manifest.json").read_text())
    entries = [entry for entry in entries if entry["target"] is not None or not labelled]
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry["file"])


def table(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_file(io.BytesIO(content), ReadOptions(**options))


def customers(rows=300, seed=0):
    """An identifier, numbers with gaps, categories and a label that depends on them."""
    random = np.random.default_rng(seed)
    lines = ["customer_id,age,spend,plan,city,churn"]
    for at in range(rows):
        age, spend = random.integers(18, 80), round(random.normal(1000, 700), 2)
        plan, city = (
            random.choice(["basic", "pro", "team"]),
            random.choice(["Köln", "Lyon", "台北"]),
        )
        risk = (40 - age) / 10 + 2 * (plan == "basic") + spend / 1000 - 1 + random.normal()
        shown_age = "" if at % 17 == 5 else age
        lines.append(f"C{at:04},{shown_age},{spend},{plan},{city},{'yes' if risk > 0 else 'no'}")
    return "\n".join(lines) + "\n"


def blobs(rows, features, classes, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return random.normal(size=(rows, features)) + random.normal(size=(classes, features))[y], y


# Words of spam, words of other messages, words of any, and what stands between words.
LANGUAGES = {
    "english": ("prize winner claim cash", "lunch meeting mum home", "the and is you a to", " "),
    "chinese": ("中奖 免费 领取 现金", "午饭 开会 妈妈 回家", "你 的 今天 我们 一个 请 在", ""),
    "thai": ("รางวัล ฟรี เงินสด ด่วน", "ข้าว ประชุม แม่ บ้าน", "คุณ ที่ วันนี้ เรา และ ใน ของ", ""),
    "emoji": ("💰 🎁 🤑 🏆", "🍜 📅 👩 🏠", "🙂 👍 ok hi ✨ 😀 so oh hm", " "),
}  # fmt: skip


def messages(rows, language="english", noise=0.0, seed=0):
    """A `note` and its `y`, of which the share `noise` is wrong."""
    random, (*words, space) = np.random.default_rng(seed), LANGUAGES[language]
    spam, ham, common = (each.split() for each in words)
    is_spam = random.random(rows) < 0.4
    notes = [
        space.join(
            random.permutation([*random.choice(spam if x else ham, 2), *random.choice(common, 7)])
        )
        for x in is_spam
    ]
    is_spam ^= random.random(rows) < noise
    return pd.DataFrame({"note": notes, "y": np.where(is_spam, "spam", "ham")})
