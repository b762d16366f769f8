"""Only the workers use OpenMP, so nothing of the rank itself is recorded."""
import ctypes
import multiprocessing
import sys


def step(_):
    ctypes.CDLL("./step").main(2, (ctypes.c_char_p * 2)(b"step", b"10"))


if __name__ == "__main__":
    pool = multiprocessing.get_context(sys.argv[1]).Pool(2)
    pool.map(step, range(4))
    pool.close()
    pool.join()
