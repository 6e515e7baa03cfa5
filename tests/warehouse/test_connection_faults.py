"""What the binary does when its connection to Snowflake fails, stalls or expires."""

import contextlib
import os
import signal
import subprocess
import time

import pytest
from harness import BINARY, clean_environment
from harness.shop import ACCESS_TOKEN, READ, SECRET, WRITE

UNKNOWN = "may or may not have taken effect"


@pytest.mark.parametrize("fault", ["503", "lost"])
def test_a_read_is_tried_again(shop, double, fault):
    double.wire_fault(READ, fault, times=2)

    assert shop.replay().code == 0
    assert (len(shop.sent(READ)), shop.is_requested()) == (3, True)


def test_a_read_that_keeps_failing_is_an_error_and_not_an_empty_table(shop, double):
    double.wire_fault(READ, "503", times=None)

    result = shop.replay()

    assert (result.code, "lost touch with Snowflake: HTTP 503" in result.stderr) == (2, True), result
    assert (len(shop.sent(READ)), shop.sent("^begin")) == (5, [])


def test_a_read_that_snowflake_rejects_is_not_tried_again(shop, double):
    double.fail(READ)

    assert shop.replay().code == 2
    assert len(shop.sent(READ)) == 1


def test_answers_that_are_polled_for_or_come_in_chunks(shop, double):
    double.wire_fault(WRITE, "async")
    double.wire_fault(".", "chunks", times=None)

    assert shop.replay().code == 0
    assert (len(shop.sent(WRITE)), shop.is_requested()) == (1, True)


@pytest.mark.parametrize("fault", ["503", "lost"])
def test_a_write_with_no_answer_is_never_repeated(shop, double, fault):
    double.wire_fault(WRITE, fault)

    result = shop.replay()

    assert (result.code, UNKNOWN in result.stderr) == (2, True), result
    assert (len(shop.sent(WRITE)), double.statements()[-1]) == (1, "rollback")
    assert not shop.is_requested()


def test_a_commit_with_no_answer_is_neither_repeated_nor_called_a_failure(shop, double):
    double.wire_fault("^commit", "lost")

    result = shop.replay()

    assert (result.code, UNKNOWN in result.stderr) == (2, True), result
    assert (len(shop.sent("^commit")), shop.is_requested()) == (1, True)


@pytest.mark.parametrize("statement", ["^begin", "^insert into \\S*CONTROL", WRITE, "^commit"])
def test_an_error_anywhere_in_a_transaction_rolls_it_back(shop, double, statement):
    double.fail(statement, when="after" if statement == "^begin" else "before")

    result = shop.replay()

    assert (result.code, "Injected failure" in result.stderr) == (2, True), result
    assert (double.statements()[-1], shop.is_requested()) == ("rollback", False)


def test_a_statement_that_times_out_is_cancelled(shop, double):
    assert shop.replay({"BRONZEGUARD_STATEMENT_SECONDS": "soon"}).code == 2
    double.wire_fault(WRITE, "slow", seconds=600)

    result = shop.replay({"BRONZEGUARD_STATEMENT_SECONDS": 3})

    assert result.code == 2
    assert "no answer within 3 seconds" in result.stderr
    assert "The statement was cancelled" in result.stderr
    assert double.cancellations()[-1:] == shop.sent(WRITE)
    assert (double.statements()[-1], shop.is_requested()) == ("rollback", False)


@contextlib.contextmanager
def stalled_replay(shop):
    """The running binary, once its UPDATE is waiting. It leads a process group, as under a shell."""
    shop.double.wire_fault(WRITE, "slow", seconds=600)
    root = shop.project.root
    with subprocess.Popen(
        [BINARY, *shop.replay_arguments],
        cwd=root,
        env=clean_environment(root),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not shop.sent(WRITE):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_and_rolls_back(shop, double, stop):
    with stalled_replay(shop) as process:
        process.send_signal(stop)
        stderr = process.communicate(timeout=120)[1]

    assert (process.returncode, "interrupted. The statement was cancelled" in stderr) == (2, True), stderr
    assert double.cancellations()[-1:] == shop.sent(WRITE)
    assert (double.statements()[-1], shop.is_requested()) == ("rollback", False)


def test_ctrl_c_cancels_through_dbts_adapter_too(shop, double):
    shop.target(**ACCESS_TOKEN)
    with stalled_replay(shop) as process:
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate(timeout=120)[1]

    assert "Traceback" not in stderr
    assert double.cancellations()[-1:] == shop.sent(WRITE)
    assert not shop.is_requested()


@pytest.mark.parametrize("statement", [READ, "^create schema", "^begin"])
def test_an_expired_session_is_replaced(shop, double, statement):
    double.wire_fault(statement, "expire")

    assert shop.replay().code == 0
    assert (len(shop.logins), shop.is_requested()) == (2, True)


def test_a_transaction_does_not_carry_on_in_a_new_session(shop, double):
    double.wire_fault(WRITE, "expire")

    result = shop.replay()

    assert (result.code, "expired inside a transaction" in result.stderr) == (2, True), result
    assert (len(shop.logins), len(shop.sent(WRITE)), shop.is_requested()) == (1, 1, False)


@pytest.mark.parametrize("fields", [{"password": SECRET}, ACCESS_TOKEN], ids=["native", "adapter"])
def test_secrets_are_struck_from_the_error_of_a_rolled_back_write(shop, double, fields):
    shop.target(**fields)
    double.fail(WRITE, message=f"Saw {SECRET} and other-secret. Row Values: [1, 'Ada']")

    result = shop.replay({"DBT_ENV_SECRET_OTHER": "other-secret"})

    assert (result.code, "Saw ***** and *****" in result.stderr) == (2, True), result
    assert "Ada" not in result.stderr
    assert ("rollback" in double.statements(), shop.is_requested()) == (True, False)
