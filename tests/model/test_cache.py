import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from explorer import Case
from explorer.limits import LIMITS
from explorer.model import per_case


class Result:
    pass


def counted():
    calls = []
    return calls, per_case(lambda case, *arguments: calls.append(arguments) or Result())


def test_a_result_is_made_once_for_a_case_and_its_arguments_and_goes_with_the_case():
    calls, compute = counted()
    one, other = Case({}), Case({})
    assert compute(one, 1) is compute(one, 1) is not compute(other, 1)
    held = weakref.ref(compute(one, 2))
    assert calls == [(1,), (1,), (2,)] and held()
    del one
    gc.collect()
    assert held() is None


def test_only_the_latest_results_are_kept():
    calls, compute = counted()
    case = Case({})
    for number in (*range(LIMITS.results_kept + 1), 1, 0):
        compute(case, number)
    assert calls[LIMITS.results_kept :] == [(LIMITS.results_kept,), (0,)]


def test_visitors_who_ask_together_share_one_result():
    case, begun, go_on = Case({}), Event(), Event()
    compute = per_case(lambda case: (begun.set(), go_on.wait(), Result())[-1])
    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(compute, case) for _ in range(4)]
        begun.wait()
        go_on.set()
    assert len({id(each.result()) for each in results}) == 1


def test_forgetting_views_frees_another_case_and_keeps_what_is_the_cases_own():
    _, own = counted()
    compared = per_case(lambda case, other: Result())
    shared, upload = Case({}), Case({})
    compared(shared, upload)
    kept, held = own(shared), weakref.ref(upload)
    del upload
    assert held()
    shared.cache.forget_views()
    gc.collect()
    assert (held(), own(shared)) == (None, kept)
