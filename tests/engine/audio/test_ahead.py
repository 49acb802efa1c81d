import threading

import numpy as np
import pytest

from engine.audio.ahead import Stock, ahead, gathered
from engine.compute.host import Host


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_results_come_in_order_from_a_source_read_on_this_thread_and_not_far_ahead(threads):
    readers, before = [], threading.active_count()

    def source():
        for number in range(50):
            readers.append(threading.current_thread())
            yield number

    results = Host(threads).map(str, source())
    assert [next(results) for _ in range(20)] == list(map(str, range(20)))
    assert len(readers) <= 20 + 2 * threads
    assert set(readers) == {threading.current_thread()}
    results.close()
    assert threading.active_count() <= before


@pytest.mark.parametrize("threads", [0, 3])
def test_what_was_begun_before_a_fault_in_the_source_comes_before_it(threads):
    broken = threading.Event()

    def source():
        yield from range(4)
        broken.set()
        raise OSError("gone")

    def work(number):
        assert not threads or broken.wait(30)
        return number

    results = []
    with pytest.raises(OSError, match="gone"):
        results.extend(Host(threads).map(work, source()))
    assert results == [0, 1, 2, 3]


def test_a_stock_holds_only_so_much_and_a_fault_waits_its_turn():
    made = []

    def source():
        for number in range(3):
            made.append(number)
            yield number
        raise OSError("gone")

    stock = Stock(source(), 2)
    for _ in range(5):
        stock.top_up()
    assert made == [0, 1]
    assert [next(stock), next(stock)] == [0, 1]
    stock.top_up()
    stock.top_up()
    assert next(stock) == 2
    with pytest.raises(OSError, match="gone"):
        next(stock)


def test_a_stock_topped_up_past_its_end_ends():
    stock = Stock("ab", 5)
    for _ in range(4):
        stock.top_up()
    assert list(stock) == ["a", "b"]


@pytest.mark.parametrize("threads", [0, 2])
def test_a_source_runs_only_so_far_ahead_and_is_left_alone_after_the_block(threads):
    readers, third, before = [], threading.Event(), threading.active_count()

    def source():
        for number in range(50):
            readers.append(threading.current_thread())
            if number == 2:
                third.set()
            yield number

    with ahead(Host(threads), source(), 3) as numbers:
        assert next(numbers) == 0
        assert third.wait(30) if threads else len(readers) == 1
        assert [next(numbers) for _ in range(9)] == list(range(1, 10))
    assert len(readers) <= 10 + 3
    assert (threading.current_thread() in readers) == (not threads)
    assert threading.active_count() <= before


def test_sound_that_was_read_before_a_fault_arrives_before_it():
    def source():
        yield from np.split(np.arange(70.0), 7)
        raise OSError("gone")

    blocks = []
    with pytest.raises(OSError, match="gone"), ahead(Host(1), gathered(source(), 25), 8) as made:
        blocks.extend(made)
    assert list(map(len, blocks)) == [30, 30, 10]
    assert np.array_equal(np.concatenate(blocks), np.arange(70))
