"""Each peer in an environment of its own, because their requirements clash."""

import subprocess
import sys
from functools import cache
from pathlib import Path

PROGRAMS = Path(__file__).with_name("peers")
_REQUIREMENTS = {
    "mlserver": ["mlserver", "mlserver-sklearn", "uvloop<0.22", "httptools", "orjson"],
    "bentoml": ["bentoml", "scikit-learn", "pandas", "uvloop", "httptools"],
    "fastapi": ["fastapi", "uvicorn[standard]", "scikit-learn", "pandas"],
    "lightgbm": [
        "lightgbm",
        "catboost",
        "fasttext-numpy2-wheel",
        "scikit-learn",
        "pandas",
        "polars",
        "pyarrow",
    ],
    "evidently": ["evidently", "pandas<3"],
    "mlxtend": ["mlxtend"],
}

used = []


@cache
def programs_of(peer):
    """The environment's bin folder."""
    home, uv = Path(__file__).with_name(".peers") / peer, Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, home], check=True)
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", home, *_REQUIREMENTS[peer]]
    subprocess.run(install, check=True)
    code = f"from importlib.metadata import version; print(version('{peer}'))"
    release = subprocess.check_output([home / "bin/python", "-c", code], text=True)
    used.append(f"{peer} {release.strip()}")
    return home / "bin"
