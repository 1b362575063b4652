"""The store's operations, beside `InMemoryStore`'s."""

import asyncio
import json

import pytest
from langgraph.store.base import GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from writefence import Stale
from writefence.langgraph import WritefenceStore

ITEMS = [
    (("docs",), "a", {"n": 1, "tags": ["x"], "by": {"name": "ada", "age": 3}}),
    (("docs", "old"), "b", {"n": 2, "tags": ["x", "y"]}),
    (("docs", "old", "v1"), "c", {"n": 3.5, "by": {"name": "bo"}}),
    (("docs2", "v1"), "d", {"n": 4, "by": None}),
]
ODD = ["", ".", "..", ".git", "a/b", "A", "a", "a.json", "%61", "%", "é", "e\u0301", "*", "\0\n"]
ODD += ["x" * 5000, "x" * 5000 + "y", "😀" * 300]


@pytest.fixture
def store(ada):
    return WritefenceStore(ada)


def plain(items):
    return [(item.namespace, item.key, item.value) for item in items]


def test_searches_and_lists_answer_as_in_memory(store):
    reference = InMemoryStore()
    for item in ITEMS:
        store.put(*item)
        reference.put(*item)
    filters = [None, {"n": 2}, {"n": {"$gt": 1, "$lte": 3.5}}, {"n": {"$ne": 1}}, {"tags": ["x"]}]
    filters += [{"by": {"name": "ada"}}, {"by": None}, {"n": {"$lt": "2"}}, {"n": {"$eq": 4}}]
    for prefix in [(), ("docs",), ("docs", "old"), ("doc",)]:
        for options in [*({"filter": it} for it in filters), {"limit": 2, "offset": 1}]:
            ours, theirs = (plain(it.search(prefix, **options)) for it in (store, reference))
            assert ours == theirs, (prefix, options)
    for options in [
        {},
        {"prefix": ("docs",)},
        {"prefix": ("*", "old")},
        {"suffix": ("v1",)},
        {"prefix": ("docs",), "suffix": ("*", "*", "v1")},
        {"max_depth": 1},
        {"limit": 2, "offset": 1},
    ]:
        assert store.list_namespaces(**options) == reference.list_namespaces(**options), options


OPERATIONS = [
    lambda store: store.put(("n",), "a", {"text": "tea"}, index=["text"]),
    lambda store: store.put(("n", "m"), "b", {"text": "coffee"}, index=False),
    lambda store: plain([store.get(("n",), "a", refresh_ttl=True)]),
    lambda store: store.get(("n",), "missing"),
    lambda store: [(it.key, it.score) for it in store.search(("n",), query="milk")],
    lambda store: plain(store.search((), query="tea", filter={"text": "coffee"}, limit=1)),
    lambda store: store.put(("n",), "a", {"text": "water"}),
    lambda store: sorted(store.get(("n",), "a").dict()),
    lambda store: store.put((), "a", {}),
    lambda store: store.put(("a.b",), "a", {}),
    lambda store: store.put(("langgraph",), "a", {}),
    lambda store: store.put(("n",), "a", {}, ttl=1),
    lambda store: store.delete(("n",), "a"),
    lambda store: store.delete(("n",), "a"),
    lambda store: plain(store.search(("n",))),
    lambda store: store.list_namespaces(prefix=("n", "m")),
]


def test_each_operation_ends_as_in_memory(store):
    def outcome(operation, store):
        try:
            return operation(store)
        except (ValueError, NotImplementedError) as error:
            return type(error)

    reference = InMemoryStore()
    for number, operation in enumerate(OPERATIONS):
        assert outcome(operation, store) == outcome(operation, reference), number


def test_a_stray_file_is_left_out_with_a_warning(root, store):
    store.put(("n",), "k", {})
    (root / "memory/notes.json").write_text("[]")
    with pytest.warns(UserWarning, match="notes.json"):
        assert store.list_namespaces() == [("n",)]
        assert plain(store.search(())) == [(("n",), "k", {})]


def test_a_batch_answers_as_in_memory(store):
    ops = [
        PutOp(("n",), "k", {"v": 1}),
        GetOp(("n",), "k"),
        PutOp(("n",), "k", {"v": 2}),
        PutOp(("n",), "never", None),
        PutOp(("n",), "gone", None),
        SearchOp(("n",)),
    ]
    for it in (InMemoryStore(), store):
        it.put(("n",), "gone", {})
        *nothings, found = asyncio.run(it.abatch(iter(ops)))
        assert nothings == [None] * 5 and plain(found) == [(("n",), "gone", {})]
        assert plain(it.search(())) == [(("n",), "k", {"v": 2})]


def test_a_batchs_get_does_not_make_its_own_put_look_foreign(store):
    store.batch([GetOp(("n",), "k"), PutOp(("n",), "k", {"v": 1})])
    store.put(("n",), "k", {"v": 2})
    assert store.get(("n",), "k").value == {"v": 2}


def test_the_async_methods_work(store):
    async def use():
        await store.aput(("n",), "k", {"v": 1})
        item = await store.aget(("n",), "k")
        assert item.updated_at.tzinfo and plain(await store.asearch(("n",))) == plain([item])
        assert await store.alist_namespaces() == [("n",)]
        for _ in range(2):
            await store.adelete(("n",), "k")
        assert await store.aget(("n",), "k") is None and await store.alist_namespaces() == []

    asyncio.run(use())


def test_any_text_is_a_key_or_a_label(root, store):
    store.batch(PutOp((text, text), text, {"text": text}) for text in ODD)
    found = plain(store.search((), limit=100))
    assert sorted(found) == sorted(((text, text), text, {"text": text}) for text in ODD)
    assert store.list_namespaces() == sorted((text, text) for text in ODD)
    paths = {str(it.relative_to(root)) for it in (root / "memory").rglob("*") if it.is_file()}
    assert len(paths) == len(ODD) and all(it.isascii() and it == it.lower() for it in paths)


def test_the_stored_format(root, store):
    store.put(("users", "Ada L"), "a.b", {"likes": "thé"})
    store.put(("n",), "x" * 101, {})
    item = json.loads((root / "memory/users/%41da%20%4c/a%2eb.json").read_text())
    assert item == {"namespace": ["users", "Ada L"], "key": "a.b", "value": {"likes": "thé"}}
    digest = "c675a2e604b0cd1229c036e3ce0c87422980a245e295bbc605a507a2299752db"
    assert (root / f"memory/n/{'x' * 35}~{digest}.json").exists()


def test_a_persons_edit_is_seen_and_kept(root, store):
    store.put(("n",), "k", {"a": 1, "b": 1})
    value = store.get(("n",), "k").value
    file = root / "memory/n/k.json"
    file.write_text(file.read_text().replace('"a": 1', '"a": 2'))
    store.put(("n",), "k", {**value, "b": 2})
    assert store.get(("n",), "k").value == {"a": 2, "b": 2}
    file.write_text("[]")
    with pytest.raises(ValueError, match="memory/n/k.json is not an item"):
        store.get(("n",), "k")


def test_what_is_unsupported_raises_and_writes_nothing(store):
    with pytest.raises(NotImplementedError):
        store.batch([PutOp(("n",), "other", {}), PutOp(("n",), "k", {}, ttl=1)])
    with pytest.raises(TypeError, match="set"):
        store.put(("n",), "k", {"v": {1}})
    assert store.search(()) == []


def test_another_process_cannot_be_overwritten_from_a_search_or_deleted_unseen(store, bo):
    other = WritefenceStore(bo)
    other.put(("n",), "k", {"v": 1})
    store.search(("n",))
    other.put(("n",), "k", {"v": 2})
    with pytest.raises(Stale):
        store.put(("n",), "k", {"v": 3})
    with pytest.raises(Stale):
        store.delete(("n",), "k")
    assert store.get(("n",), "k").value == {"v": 2}


def test_after_a_merge_the_old_value_cannot_drop_what_was_merged(store, bo):
    store.put(("n",), "k", {"state": "idle"})
    store.get(("n",), "k")
    WritefenceStore(bo).put(("n",), "k", {"state": "idle", "theirs": 1})
    store.put(("n",), "k", {"state": "busy"})
    with pytest.raises(Stale):
        store.put(("n",), "k", {"state": "idle"})
    assert store.get(("n",), "k").value == {"state": "busy", "theirs": 1}


def test_a_search_that_finds_an_item_gone_lets_it_be_made_again(store, bo):
    store.put(("n",), "k", {"v": 1})
    store.search(("n",))
    WritefenceStore(bo).delete(("n",), "k")
    assert store.search(("n",)) == []
    store.put(("n",), "k", {"v": 2})
    assert store.get(("n",), "k").value == {"v": 2}


@pytest.mark.parametrize("options", [{"limit": 1}, {"offset": 2}, {"filter": {"v": "a"}}])
def test_a_partial_search_says_nothing_of_the_other_items(store, options):
    for key in "ab":
        store.put(("n",), key, {"v": key})
    store.search(("n",), **options)
    store.put(("n",), "b", {"v": "new"})
    assert store.get(("n",), "b").value == {"v": "new"}
