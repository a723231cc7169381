import subprocess
import sys

OVERLAPPING_USERS = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from graphvision.runtime.blas import one_blas_thread

def report():
    print(max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"))

with threadpool_limits(2, "blas"):
    first, second = one_blas_thread(), one_blas_thread()
    report()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    report()
    second.__exit__(None, None, None)
    report()
"""


def test_the_limit_ends_with_the_last_of_two_overlapping_users():
    # The limit is the whole process's, and here a viewer of another test may still be computing.
    printed = subprocess.check_output([sys.executable, "-c", OVERLAPPING_USERS], text=True)
    assert printed.split() == ["2", "1", "2"]
