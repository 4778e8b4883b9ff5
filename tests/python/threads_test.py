"""Progress, stopping, and calls from many threads and processes."""

import json
import logging
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from crystals import Crystal, findings, output_of, script

import sixfold


@pytest.fixture
def two_cards() -> Iterator[None]:
    sixfold.configure(device="cpu", virtual_cards="2x500MB")
    yield
    sixfold.configure()


def test_progress_comes_on_the_callers_thread(crystal: Crystal, caplog: pytest.LogCaptureFixture) -> None:
    calls = []
    with caplog.at_level(logging.INFO, "sixfold"):
        sixfold.validate(
            crystal.data, crystal.placed, progress=lambda *told: calls.append((threading.get_ident(), *told))
        )
    assert {thread for thread, _, _ in calls} == {threading.get_ident()}
    assert calls[0][1] == "reading" and len(calls) > 1
    assert all(0 <= done <= 1 for _, _, done in calls)
    assert caplog.messages


def test_an_exception_in_progress_stops_the_job(hopeless: Crystal) -> None:
    with pytest.raises(ZeroDivisionError):
        sixfold.solve(hopeless.data, hopeless.search, "p", depth="full", progress=lambda step, done: 1 / 0)
    assert os.listdir() == []


def test_other_threads_run_beside_a_job_and_can_stop_it(crystal: Crystal, hopeless: Crystal) -> None:
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        search = pool.submit(
            sixfold.solve,
            hopeless.data,
            hopeless.search,
            depth="full",
            stop=stop,
            progress=lambda *_: started.set(),
        )
        try:
            assert started.wait(60)
            assert sixfold.validate(crystal.data, crystal.placed).verdict == "solved"
        finally:
            stop.set()
        assert isinstance(search.exception(), sixfold.Cancelled)


@pytest.mark.usefixtures("two_cards")
def test_a_pool_uses_every_card_and_changes_no_answer(crystal: Crystal, validated: Path) -> None:
    assert [(card.number, card.is_gpu) for card in sixfold.cards()] == [(0, False), (1, False)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: sixfold.validate(crystal.data, crystal.placed, f"p{i}"), range(8)))
    assert all(findings(result) == findings(validated) for result in results)
    assert {json.loads(Path(f"p{i}_run.json").read_text())["own_card"] for i in range(8)} == {0, 1}


@pytest.mark.usefixtures("two_cards")
def test_a_refused_choice_of_cards_changes_nothing() -> None:
    with pytest.raises(sixfold.InputError, match="depth"):
        sixfold.configure(depth="quick")  # type: ignore[call-arg]
    with pytest.raises((sixfold.InputError, sixfold.ResourceError)):
        sixfold.configure(device="gpu", cards=[1000])
    assert len(sixfold.cards()) == 2


def test_too_little_memory_is_a_resource_error(crystal: Crystal) -> None:
    with pytest.raises(sixfold.ResourceError):
        sixfold.validate(crystal.data, crystal.placed, device="cpu", virtual_cards="1x1KB")


@pytest.mark.parametrize("call", ["search(0)", "list(pool.map(search, range(4)))"])
def test_ctrl_c_stops_searches_and_leaves_no_file(crystal: Crystal, hopeless: Crystal, call: str) -> None:
    code = f"""
        import signal
        from concurrent.futures import ThreadPoolExecutor
        signal.signal(signal.SIGINT, signal.default_int_handler)
        once = threading.Lock()
        def tell(step, done):
            if step != "reading" and once.acquire(blocking=False):
                print("searching", flush=True)
        def search(i):
            sixfold.solve(data, model, f"p{{i}}", depth="full", progress=tell)
        try:
            with ThreadPoolExecutor(2) as pool:
                {call}
        except KeyboardInterrupt:
            print("interrupted", os.listdir(), sixfold.validate(*sys.argv[3:]).verdict)
    """
    process = script(code, hopeless.data, hopeless.search, crystal.data, crystal.placed)
    assert process.stdout is not None and process.stdout.readline() == "searching\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "interrupted [] solved\n"


def test_python_may_end_while_a_daemon_thread_searches(hopeless: Crystal) -> None:
    code = """
        started = threading.Event()
        options = {"depth": "full", "progress": lambda step, done: step != "reading" and started.set()}
        threading.Thread(target=sixfold.solve, args=(data, model, "p"), kwargs=options, daemon=True).start()
        started.wait()
    """
    assert output_of(script(code, hopeless.data, hopeless.search)) == ""
    assert os.listdir() == []


def test_a_forked_process_starts_cards_of_its_own(crystal: Crystal) -> None:
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        sixfold.configure(device="cpu", threads=2)
        first = sixfold.validate(data, model)
        if os.fork() == 0:
            print(sixfold.validate(data, model).json == first.json)
        else:
            sys.exit(os.wait()[1])
    """
    assert output_of(script(code, crystal.data, crystal.placed)) == "True\n"
