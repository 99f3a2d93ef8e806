import numba
from numba.core import caching

from polyideal import _compile
from polyideal._compile import compiled


def double(x):
    return 2 * x


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError("read-only file system")

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    kernel = compiled(double)
    assert kernel(2.5) == 5
    assert kernel.stats.cache_path is None


def test_compiling_is_announced_once(monkeypatch, caplog):
    monkeypatch.setattr(_compile._NOTICE, "given", False)
    numba.njit(double)(1)
    assert not caplog.records  # the user's own functions are not announced
    monkeypatch.setattr(double, "__module__", "polyideal._terms.kernels")
    kernel = numba.njit(double)
    assert (kernel(1), kernel(0.5)) == (2, 1)
    assert [record.message[:22] for record in caplog.records] == ["polyideal is compiling"]
