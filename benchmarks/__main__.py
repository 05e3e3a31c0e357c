import argparse
import platform
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks import environments
from linclf.threads import cpu_count

SECTIONS = ("accuracy", "text", "fitting", "serving", "files", "memory", "drift", "routes")


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("sections", nargs="*", metavar="SECTION[:PART]", help=", ".join(SECTIONS))
    wanted = parser.parse_args().sections or SECTIONS
    print(f"{platform.machine()}, {cpu_count()} cores, Python {platform.python_version()}")
    for entry in wanted:
        section, _, only = entry.partition(":")
        module = import_module(f"benchmarks.{section}")
        print(f"\n### {module.__doc__.splitlines()[0]}\n\n{module.HEADER}")
        for part in module.PARTS:
            if only in ("", part.__name__):
                with tempfile.TemporaryDirectory() as folder:
                    part(Path(folder))
    used = [f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn")]
    print("\nVersions:", ", ".join(used + environments.used))


if __name__ == "__main__":
    main()
