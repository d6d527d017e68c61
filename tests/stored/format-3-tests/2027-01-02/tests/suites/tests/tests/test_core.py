from shop.core import work


def test_work():
    assert work() == 12_497_500
