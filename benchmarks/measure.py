"""Timing side by side, and the lines of the report."""

import statistics
import threading
import time
from contextlib import contextmanager, suppress

import psutil

RATIO_HEADER = "| Work | linclf | Peer | Ratio |\n|---|---|---|---|"


def seconds_of(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _wait_until_idle():
    """BLAS's threads spin for a while after their work, and would take a core from the next."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


def interleaved(measures, rounds):
    """Each one's median. They take turns, so that a change in the machine's mood hits them all."""
    results = {name: [] for name in measures}
    for _ in range(rounds):
        for name, measure in measures.items():
            _wait_until_idle()
            results[name].append(measure())
    return {name: statistics.median(values) for name, values in results.items()}


def race(ours, theirs, budget=2.0):
    """The median seconds of each. Quick work gets a warm-up and more rounds."""
    first = seconds_of(ours) + seconds_of(theirs)
    rounds = min(max(5, int(budget / first)), 50)
    timed = {"ours": lambda: seconds_of(ours), "theirs": lambda: seconds_of(theirs)}
    return tuple(interleaved(timed, rounds).values())


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def report(work, ours, theirs, ratio):
    """A ratio above 1 is in linclf's favour."""
    print_row(work, ours, theirs, f"{ratio:.1f}x")


def report_times(work, ours, theirs, peer):
    report(work, duration(ours), f"{peer}: {duration(theirs)}", theirs / ours)
    return theirs / ours


def memory_of(processes, with_files=True):
    """Proportional set size, which counts a shared page once, or else what no file backs."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            if with_files:
                total += process.memory_full_info().pss
            else:
                total += (info := process.memory_info()).rss - info.shared
    return total


@contextmanager
def sampling(sample, pause):
    """Calls `sample` over and over while the block runs, and yields the list of its results."""
    results, is_done = [], threading.Event()

    def repeat():
        while not is_done.wait(pause):
            results.append(sample())

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield results
    finally:
        is_done.set()
        thread.join()
