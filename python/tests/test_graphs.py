"""Real graphs on one store object. Barriers and events fix the order."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, RetryPolicy, interrupt

from writefence import Stale
from writefence.langgraph import WritefenceStore

ITEM = ("team",), "memory"
RETRY = RetryPolicy(initial_interval=0, jitter=False)


class State(TypedDict, total=False):
    carried: Annotated[dict, lambda old, new: new]


@pytest.fixture
def store(ada):
    store = WritefenceStore(ada)
    store.put(*ITEM, {"count": 1})
    return store


def graph(store, *branches, retry=None, saver=None):
    """Each branch is a list of nodes that run one after the other."""
    builder = StateGraph(State)
    for number, branch in enumerate(branches):
        before = START
        for step, node in enumerate(branch):
            builder.add_node(name := f"node_{number}_{step}", node, retry_policy=retry)
            builder.add_edge(before, name)
            before = name
    return builder.compile(store=store, checkpointer=saver)


def stored(store):
    return store.get(*ITEM).value


def counted(value):
    return {**value, "count": value["count"] + 1}


def load(state):
    return {"carried": stored(get_store())}


def save(state):
    get_store().put(*ITEM, value := counted(state["carried"]))
    return {"carried": value}


def count(state):
    get_store().put(*ITEM, counted(stored(get_store())))


def idle(state):
    pass


def race(store, changes, mode, retry=None):
    """Runs a node for each change. All get the item before any puts it."""
    barrier = (asyncio if mode == "async" else threading).Barrier(len(changes))

    def node(change):
        first_time = iter([True])

        def blocking(state):
            value = stored(get_store())
            if next(first_time, False):
                barrier.wait()
            get_store().put(*ITEM, change(value))

        async def awaiting(state):
            item = await get_store().aget(*ITEM)
            if next(first_time, False):
                await barrier.wait()
            await get_store().aput(*ITEM, change(item.value))

        return awaiting if mode == "async" else blocking

    racing = graph(store, *([node(change)] for change in changes), retry=retry)
    asyncio.run(racing.ainvoke({})) if mode == "async" else racing.invoke({})


both_modes = pytest.mark.parametrize("mode", ["sync", "async"])


@both_modes
def test_parallel_nodes_lose_an_update_in_memory_and_keep_both_here(store, mode):
    changes = [lambda value: {**value, "ada": True}, lambda value: {**value, "bo": True}]
    in_memory = InMemoryStore()
    in_memory.put(*ITEM, {"count": 1})
    race(in_memory, changes, mode)
    assert stored(in_memory) in [{"count": 1, "ada": True}, {"count": 1, "bo": True}]
    race(store, changes, mode)
    assert stored(store) == {"count": 1, "ada": True, "bo": True}


@both_modes
def test_two_nodes_that_count_one_to_two_do_not_both_win(store, mode):
    with pytest.raises(Stale, match="merge_conflict"):
        race(store, [counted, counted], mode)
    assert stored(store) == {"count": 2}


@both_modes
def test_with_a_retry_policy_every_count_lands(store, mode):
    race(store, [counted] * 3, mode, RETRY)
    assert stored(store) == {"count": 4}


@pytest.mark.parametrize("read", ["get", "search"])
def test_of_two_nodes_that_create_an_item_the_second_is_rerun(ada, read):
    store, barrier = WritefenceStore(ada), threading.Barrier(2)

    def join(state):
        item = store.get(*ITEM) if read == "get" else next(iter(store.search(ITEM[0])), None)
        if item is None:
            barrier.wait()
        store.put(*ITEM, counted(item.value if item else {"count": 0}))

    graph(store, [join], [join], retry=RETRY).invoke({})
    assert stored(store) == {"count": 2}


def test_an_earlier_nodes_search_guards_what_it_did_not_find(store, bo):
    def search(state):
        store.search(())

    def create(state):
        store.put(("new",), "key", {"by": "node"})

    def overtake(state):
        WritefenceStore(bo).put(("new",), "key", {"by": "bo"})

    with pytest.raises(Stale):
        graph(store, [search, overtake, create]).invoke({})
    graph(store, [search, create, lambda state: store.put(*ITEM, {"count": 5})]).invoke({})
    assert [item.value for item in store.search(())] == [{"by": "node"}, {"count": 5}]


def test_a_put_without_a_get_replaces_what_was_there_before_its_run(root, store, bo):
    blind = graph(store, [idle, put_twice, graph(None, [put_twice])])
    WritefenceStore(bo).put(*ITEM, {"status": "another's"})
    blind.invoke({})
    file = root / "memory/team/memory.json"
    file.write_text(file.read_text().replace("1", "5"))
    blind.invoke({})
    assert stored(store) == {"count": 1}


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_value_from_outside_the_graph_does_not_undo_a_put_during_the_run(store, bo, is_nested):
    def overtake(state):
        time.sleep(0.002)
        WritefenceStore(bo).put(*ITEM, {"count": 2, "by": "bo"})

    last = graph(None, [save]) if is_nested else save
    with pytest.raises(Stale, match="during this run"):
        graph(store, [overtake, idle, last]).invoke({"carried": stored(store)})
    assert stored(store) == {"count": 2, "by": "bo"}


def put_in_worker(store, value):
    with ThreadPoolExecutor() as pool:
        pool.submit(store.put, *ITEM, value).result()


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("across", ["one node", "two nodes"])
def test_a_nodes_worker_thread_does_not_undo_a_put_since_the_get(store, bo, across, mode):
    def overtake_and_save(state):
        WritefenceStore(bo).put(*ITEM, {"count": 2, "by": "bo"})
        put_in_worker(store, counted(state["carried"]))

    nodes = [load, overtake_and_save]
    run = graph(store, nodes if across == "two nodes" else [lambda it: nodes[1](load(it))])
    with pytest.raises(Stale, match="running graph") as kept:
        run.invoke({}) if mode == "sync" else asyncio.run(run.ainvoke({}))
    assert stored(WritefenceStore(bo)) == {"count": 2, "by": "bo"}

    # The run is over, though the error still refers to it.
    put_in_worker(store, {"count": 0})
    assert (stored(store), kept.value.path) == ({"count": 0}, "memory/team/memory.json")


def test_parallel_nodes_that_put_through_one_worker_thread_do_not_both_win(store):
    barrier = threading.Barrier(2)

    def node(state):
        value = counted(stored(store))
        barrier.wait()
        pool.submit(store.put, *ITEM, value).result()

    with ThreadPoolExecutor(1) as pool, pytest.raises(Stale):
        graph(store, [node], [node]).invoke({})
    assert stored(store) == {"count": 2}


def test_worker_threads_that_have_no_race_are_not_refused(store):
    def count_twice(state):
        value = stored(store)
        with ThreadPoolExecutor(1) as pool:
            for _ in range(2):
                pool.submit(store.put, *ITEM, value := counted(value)).result()

    graph(store, [count_twice] * 3, [idle] * 3).invoke({})
    assert stored(store) == {"count": 7}


def test_the_main_thread_puts_what_running_graphs_read(store):
    streams = [graph(store, [load, idle]).stream({}) for _ in range(2)]
    for stream in streams:
        next(stream)
    for number in (2, 3):
        store.put(*ITEM, {"count": number})
    assert stored(store) == {"count": 3}


def test_parallel_puts_without_a_get_do_not_both_win(store):
    with pytest.raises(Stale):
        graph(store, [save], [save]).invoke({"carried": {"count": 1}}, {"max_concurrency": 1})
    assert stored(store) == {"count": 2}


@pytest.mark.parametrize("across", ["one node", "two nodes", "no graph"])
def test_a_put_built_on_the_first_of_two_reads_is_refused(store, bo, across):
    def overtake_and_save(state):
        WritefenceStore(bo).put(*ITEM, {"count": 10})
        store.search(ITEM[0])
        store.put(*ITEM, counted(state["carried"]))

    def both(state):
        overtake_and_save({"carried": stored(store)})

    with pytest.raises(Stale):
        if across == "no graph":
            both({})
        else:
            graph(store, [both] if across == "one node" else [load, overtake_and_save]).invoke({})
    store.put(*ITEM, counted(stored(store)))
    assert stored(store) == {"count": 11}


@both_modes
def test_32_slow_nodes_of_two_agents_all_count_with_the_default_retry_policy(store, bo, mode):
    def blocking(state):
        value = stored(get_store())
        time.sleep(0.05)
        get_store().put(*ITEM, counted(value))

    async def awaiting(state):
        item = await get_store().aget(*ITEM)
        await asyncio.sleep(0.05)
        await get_store().aput(*ITEM, counted(item.value))

    def run(store, nodes):
        branches = [[awaiting if mode == "async" else blocking]] * nodes
        counting = graph(store, *branches, retry=RetryPolicy())
        asyncio.run(counting.ainvoke({})) if mode == "async" else counting.invoke({})

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, [store, WritefenceStore(bo)], [32, 4]))
    assert stored(store) == {"count": 37}


@pytest.mark.parametrize("how", ["retry", "own put", "interrupt", "parallel branch"])
def test_a_fresh_read_does_not_vouch_for_a_value_that_lacks_its_change(store, bo, how):
    def overtake(state, by=None):
        other = by or WritefenceStore(bo)
        other.put(*ITEM, {**stored(other), "bo": True})

    def look_and_save(state):
        store.search(ITEM[0])
        save(state)

    def put_overtake_and_save(state):
        carried = save(load(state))
        overtake(state)
        look_and_save(carried)

    with pytest.raises(Stale):
        if how == "retry":
            graph(store, [load, overtake, look_and_save], retry=RETRY).invoke({})
        elif how == "own put":
            graph(store, [put_overtake_and_save]).invoke({})
        elif how == "parallel branch":
            branches = [load, idle, look_and_save], [idle, lambda state: overtake(state, store)]
            graph(store, *branches).invoke({})
        else:
            nodes = [load, lambda state: idle(interrupt("?")), look_and_save]
            paused, config = graph(store, nodes, saver=InMemorySaver()), {"thread_id": "one"}
            paused.invoke({}, {"configurable": config})
            overtake({})
            paused.invoke(Command(resume="yes"), {"configurable": config})
    assert stored(store)["bo"]


def test_what_has_no_race_is_not_refused(store, bo):
    def around_a_subgraph(state):
        stored(store)
        graph(None, [count]).invoke({})
        count(state)

    async def in_two_tasks(state):
        for number in (7, 1):
            await asyncio.create_task(store.aput(*ITEM, {"count": number}))

    stored(store)
    graph(store, [around_a_subgraph]).invoke({})
    store.put(*ITEM, counted(stored(store)))
    assert stored(store) == {"count": 4}
    asyncio.run(graph(store, [in_two_tasks]).ainvoke({}))
    for _ in range(2):
        WritefenceStore(bo).put(("queue",), "jobs", {"all": ["one"]})
        store.get(("queue",), "jobs")
        store.put(("queue",), "jobs", {"all": []})


def test_a_turn_that_ends_without_a_put_holds_nobody_up_for_long(store, bo):
    def give_up(state):
        if (value := stored(store))["count"] == 1:
            WritefenceStore(bo).put(*ITEM, {"count": 2})
            store.put(*ITEM, counted(value))

    graph(store, [give_up, count], retry=RETRY).invoke({})
    assert stored(store) == {"count": 3}


def overtaken():
    """Two jobs. The first gets, waits until the second has counted and read again, and puts."""
    has_read, has_counted = threading.Event(), threading.Event()

    def slow(store):
        value = stored(store)
        has_read.set()
        has_counted.wait()
        store.put(*ITEM, counted(value))

    def quick(store):
        has_read.wait()
        store.put(*ITEM, counted(stored(store)))
        stored(store)
        has_counted.set()

    return slow, quick


@pytest.mark.parametrize("between", ["nodes", "runs", "threads", "threads of one node"])
def test_a_fresh_get_vouches_for_nobody_else(store, between):
    jobs = overtaken()
    nodes = [lambda state, job=job: job(store) for job in jobs]

    def together(work, things, executor=ThreadPoolExecutor):
        with executor(2) as pool:
            list(pool.map(work, list(things)))

    with pytest.raises(Stale):
        if between == "nodes":
            graph(store, *([node] for node in nodes)).invoke({})
        elif between == "runs":
            together(lambda node: graph(store, [node]).invoke({}), nodes)
        elif between == "threads":
            together(lambda job: job(store), jobs)
        else:
            pool = ContextThreadPoolExecutor
            graph(store, [lambda state: together(lambda job: job(store), jobs, pool)]).invoke({})
    assert stored(store) == {"count": 2}


def test_a_task_owns_what_it_gathers_and_no_other_tasks_get(store):
    async def quick():
        await store.aput(*ITEM, counted((await store.aget(*ITEM)).value))

    async def slow():
        [item] = await asyncio.gather(store.aget(*ITEM))
        await asyncio.create_task(quick())
        await asyncio.wait_for(store.aput(*ITEM, counted(item.value)), 60)

    with pytest.raises(Stale):
        asyncio.run(slow())


@pytest.mark.parametrize(
    "other", [[count], [idle, count], [idle, count, lambda state: idle(load(state))]]
)
def test_another_branch_does_not_vouch_for_a_value_carried_in_the_state(store, other):
    has_loaded = threading.Event()
    first = [lambda state: (load(state), has_loaded.set())[0], idle, idle, save]
    second = [lambda state: (has_loaded.wait(), other[0](state))[1], *other[1:]]
    with pytest.raises(Stale):
        graph(store, first, second).invoke({})
    assert stored(store) == {"count": 2}


def test_nodes_that_share_one_earlier_get_are_merged(store):
    def add(name):
        return lambda state: store.put(*ITEM, {**state["carried"], name: True})

    builder = StateGraph(State).add_node("load", load).add_edge(START, "load")
    for name in ("ada", "bo"):
        builder.add_node(name, add(name)).add_edge("load", name)
    builder.compile(store=store).invoke({}, {"max_concurrency": 1})
    assert stored(store) == {"count": 1, "ada": True, "bo": True}


def test_parallel_subgraphs_each_build_on_their_own_get(store):
    has_loaded, has_saved = threading.Event(), threading.Event()
    slow = [load, lambda state: idle((has_loaded.set(), has_saved.wait())), save]
    quick = [lambda state: idle(has_loaded.wait()), load, save, lambda state: has_saved.set()]
    with pytest.raises(Stale):
        graph(store, [graph(None, slow)], [graph(None, quick)]).invoke({})
    assert stored(store) == {"count": 2}


def put_twice(state):
    for number in (7, 1):
        get_store().put(*ITEM, {"count": number})


def delete(state):
    get_store().delete(*ITEM)


@both_modes
@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([load, idle, save], 2),
        ([load, save, save], 3),
        ([load, count, load, save], 3),
        ([load, count, put_twice], 1),
        ([put_twice, put_twice], 1),
        ([load, delete, delete, save], 2),
        ([load, graph(None, [save, load, save]), load, save], 4),
    ],
)
def test_a_lone_sequential_graph_is_never_refused(store, nodes, expected, mode):
    lone = graph(store, nodes, saver=InMemorySaver())
    for thread in ["one", "two", "one"]:
        config = {"configurable": {"thread_id": thread}}
        asyncio.run(lone.ainvoke({}, config)) if mode == "async" else lone.invoke({}, config)
        with ThreadPoolExecutor() as pool:
            assert pool.submit(stored, store).result() == {"count": expected}
        store.put(*ITEM, {"count": 1})


def test_a_value_carried_over_an_interrupt_is_still_guarded(store):
    paused = graph(store, [load, lambda state: idle(interrupt("?")), save], saver=InMemorySaver())
    config = {"configurable": {"thread_id": "one"}}
    paused.invoke({}, config)
    graph(store, [count]).invoke({})
    with pytest.raises(Stale):
        paused.invoke(Command(resume="yes"), config)


def test_tasks_of_the_functional_api_do_not_both_win_from_one_get(store):
    @task
    def put(value):
        store.put(*ITEM, counted(value))

    @entrypoint(store=store)
    def twice(_):
        value = stored(store)
        put(value).result()
        put(value).result()

    with pytest.raises(Stale):
        twice.invoke({})
    assert stored(store) == {"count": 2}
