from numba.core import caching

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
