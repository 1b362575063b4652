import subprocess
from datetime import datetime, timedelta

import pytest

from writefence import Refusal

CODE = "one\ntwo\nthree\nfour\n"


@pytest.fixture
def git(root):
    def run(*words):
        return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True).stdout

    (root / "a.txt").write_text(CODE)
    run("init", "-q")
    run("config", "user.name", "Pat")
    run("config", "user.email", "pat@example.com")
    run("add", ".")
    run("commit", "-qm", "Start")
    return run


def shout(agent, word):
    agent.update("a.txt", lambda file: file.text.replace(word, word.upper()))


def test_one_agents_work_is_listed_committed_and_undone(root, git, ada, bo):
    shout(ada, "one")
    shout(bo, "four")
    assert [work["agent"] for work in ada.changes()] == ["ada", "bo"]
    assert [line["agent"] for line in ada.blame("a.txt")] == ["ada", None, None, "bo"]
    assert b"+FOUR" in ada.diff_changes(by="bo") and b"+FOUR" not in ada.diff_changes()
    ada.commit_changes(message="Shout")
    assert git("show", "HEAD:a.txt").decode() == CODE.replace("one", "ONE")
    undone = ada.undo_changes(by="bo", since=datetime.now() - timedelta(hours=1))
    assert git("status", "--porcelain") == b""
    with pytest.raises(Refusal, match="no uncommitted work"):
        bo.undo_changes()
    ada.undo_changes(event=undone["event"])
    assert (root / "a.txt").read_text() == "ONE\ntwo\nthree\nFOUR\n"


def test_the_history_leads_to_a_restore(root, git, ada, bo):
    shout(ada, "one")
    shout(bo, "four")
    [event] = bo.history("a.txt", by="ada")
    bo.restore("a.txt", event["version"], base=bo.read("a.txt").view)
    assert (root / "a.txt").read_text() == CODE.replace("one", "ONE")
    assert bo.status("a.txt")["files"][0]["states"] == {"ada": "shared", "bo": "shared"}
