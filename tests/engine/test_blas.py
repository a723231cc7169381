from threadpoolctl import threadpool_info, threadpool_limits

from graphvision.runtime.blas import one_blas_thread


def threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_the_limit_ends_with_the_last_of_two_overlapping_users():
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert max(threads()) == 1
        second.__exit__(None, None, None)
        assert threads() == before and max(before) == 2
