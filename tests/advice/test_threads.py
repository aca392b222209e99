from threadpoolctl import threadpool_info, threadpool_limits

import auf_bench
from auf_bench.methods.no_action import NoAction


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_methods_run_on_one_thread_and_the_callers_setting_returns(monkeypatch, task, history, new):
    seen = []

    class Watcher:
        def decide(self, contexts):
            seen.append(threads())
            return passive.decide(contexts)

    def fit(self, *_):
        seen.append(threads())
        return Watcher()

    passive = NoAction().fit(task, history, None)
    monkeypatch.setattr(NoAction, "fit", fit)
    with threadpool_limits(2):
        before = threads()
        auf_bench.fit(task, history, method="no-action").recommend(new)
        assert threads() == before
    assert seen == [{1}, {1}]
