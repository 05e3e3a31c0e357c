"""The `linclf` command. Heavy imports wait until a command needs them."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from linclf.errors import LinclfError
from linclf.threads import CORES_VARIABLE
from service import processes
from service.budget import Role, affordable_cores
from service.embedded import worker_files
from service.logs import configure_logging, log
from service.settings import Settings, StartError

_FLAGS = {
    "serve": ("host", "port", "data_dir", "workers", "root_path", "embedded_worker", "model"),
    "worker": ("data_dir",),
    "backup": ("data_dir",),
    "restore": ("data_dir",),
}
_ON_FILES = ("train", "evaluate", "predict")
_HELP = {
    "train": "Train a model on a table, and write it to an .npz file",
    "evaluate": "Measure a model file on a labelled table",
    "predict": "Add a model file's predictions to a table",
    "serve": "Run the API and a training worker",
    "worker": "Run a training worker alone",
    "backup": "Copy everything into a folder, safely, while the service runs",
    "restore": "Load a backup into an empty database and its storage",
}


def main() -> None:
    flags = _parser(sys.argv[1:2]).parse_args()
    command, folder = flags.command, vars(flags).get("folder")
    # Through the environment, the flags reach every child process too.
    for name in _FLAGS.get(command, ()):
        if (value := vars(flags)[name]) is not None:
            os.environ[f"LINCLF_{name.upper()}"] = str(value)
    try:
        settings = Settings()
        if command in _ON_FILES:
            from service.commands.run import run

            return run(command, flags, settings)
        _prepare_process(settings, "worker" if command == "worker" else "api")
        if folder:
            _copy(settings, command, folder)
        elif command == "worker":
            _work(settings)
        else:
            from service.server import serve

            serve(settings)
    except ValidationError as error:
        wrong = (f"LINCLF_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        sys.exit("linclf: " + "; ".join(wrong))
    except Exception as error:
        if not (reason := _one_line(error)):
            raise
        if command == "worker" and (files := worker_files()):
            files.report(reason)
        sys.exit(f"linclf: {reason}")


def _one_line(error: BaseException | None) -> str | None:
    """For a failure that the operator can mend, whichever library has wrapped it."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, StartError | LinclfError | OSError):
        return str(error)
    if cause := getattr(error, "orig", None):
        return f"The database cannot be opened: {str(cause).splitlines()[0]}"
    return _one_line(error.__cause__ or error.__context__) if error else None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, without the screenful of usage."""
        self.exit(2, f"linclf: {message}. See {self.prog} --help.\n")


def _parser(chosen: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="linclf", description="CSV in, prediction API out. LINCLF_* variables set the rest."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for command, words in _HELP.items():
        subparser = commands.add_parser(command, help=words, description=words)
        if command in _ON_FILES and command in chosen:
            # This loads numpy, which a server must not do before it has set its threads.
            from service.commands.flags import add_flags

            add_flags(subparser, command)
        for name in _FLAGS.get(command, ()):
            field = Settings.model_fields[name]
            subparser.add_argument(
                f"--{name.replace('_', '-')}",
                action=argparse.BooleanOptionalAction if field.annotation is bool else "store",
                help=f"{field.description} (default: {field.default or 'none'})",
            )
        if command in ("backup", "restore"):
            subparser.add_argument("folder", type=Path, help="The backup's own folder")
    return parser


def _prepare_process(settings: Settings, role: Role) -> None:
    configure_logging(settings)
    os.environ[CORES_VARIABLE] = str(affordable_cores(settings, role))
    # linclf runs its own threads, as many as the CPU quota allows. These pools ignore the quota.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[variable] = "1"
    if not (os.access(Path(__file__).parent, os.W_OK) and os.access(Path.home(), os.W_OK)):
        # On a read-only system, the compiled kernels and the font list need another home.
        cache = settings.data_dir.absolute() / "cache"
        os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "numba"))
        os.environ.setdefault("MPLCONFIGDIR", str(cache / "matplotlib"))


def _work(settings: Settings) -> None:
    stopping = threading.Event()
    files = worker_files()
    if parent := processes.supervising_parent():
        processes.run_in_background(parent)
        if files:
            files.keep_pulsing()
        # Ctrl-C reaches the whole group, but the parent must finish its requests first.
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    from service.backend import Backend
    from service.jobs.worker import Worker
    from service.training.tasks import run_task, warm_up

    def on_ready() -> None:
        for number in [signal.SIGTERM] if parent else [signal.SIGTERM, signal.SIGINT]:
            signal.signal(number, lambda *_: stopping.set())
        if parent and files:
            files.report_ready()

    worker = Worker(Backend(settings, "worker"), run_task)
    warm_up()
    worker.run(stopping, on_ready)
    log.info("The worker has stopped")
    # A kernel in mid-epoch cannot be joined, and its job has been handed back.
    os._exit(0)


def _copy(settings: Settings, command: str, folder: Path) -> None:
    from service.storage.backup import back_up, restore

    if lost := (back_up if command == "backup" else restore)(settings, folder):
        sys.exit(f"linclf: copied all but these files, which are missing: {', '.join(lost)}")
    if command == "backup":
        print(f"Backed up to {folder}. Serve it with --data-dir, or load it with linclf restore.")
    else:
        print(f"Restored from {folder}.")
