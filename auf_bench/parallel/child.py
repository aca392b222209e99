"""A worker process seen from inside: it reads a handler and then jobs, and answers each."""

import os
import pickle
import signal
from contextlib import suppress


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A job that prints, or reads its input, must not touch the messages.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):  # a child that kept the pipe would hide this one's death
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))

    def reply(is_result: bool = False, result: object = None) -> None:
        pickle.dump((is_result, result), replies)
        replies.flush()

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the owner is gone
        handler = pickle.load(requests)
        while True:
            reply(True, handler(pickle.load(requests), reply))
    os._exit(0)


if __name__ == "__main__":
    main()
