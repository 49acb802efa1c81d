import threading

import pytest

from engine.audio.ahead import Stock, mapped


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_results_come_in_order_from_a_source_read_on_this_thread_and_not_far_ahead(threads):
    readers, before = [], threading.active_count()

    def source():
        for number in range(50):
            readers.append(threading.current_thread())
            yield number

    results = mapped(str, source(), threads)
    assert [next(results) for _ in range(20)] == list(map(str, range(20)))
    assert len(readers) <= 20 + 2 * threads
    assert set(readers) == {threading.current_thread()}
    results.close()
    assert threading.active_count() <= before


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
