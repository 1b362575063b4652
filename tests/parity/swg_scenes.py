"""The calls that are played to agent-coherence and to the `swg` toolset."""

from __future__ import annotations

from support.client import Json

from stage import Agent, Scene, Stage, tool_list

NOBODY = "12345678-1234-4234-8234-123456789abc"


def join(stage: Stage, name: str, **env: str) -> tuple[Agent, str]:
    """Return an agent and its UUID."""
    agent = stage.start(SWG_ROOT=str(stage.root), **env)
    uuid = agent.server.call("swg_status").fields["session_agent_id"]
    stage.normaliser.name(uuid, name)
    return agent, uuid


def pair(stage: Stage) -> tuple[Agent, Agent]:
    return join(stage, "ann")[0], join(stage, "bo")[0]


def cas(path: str, version: int, content: str) -> Json:
    return {"path": path, "expected_version": version, "new_content": content}


def gate(path: str, read: Json) -> Json:
    version, generation = read["version"], read["owner_generation"]
    return {"path": path, "expected_version": version, "expected_generation": generation}


def writes(stage: Stage) -> None:
    stage.put("plan.md", "one\n")
    stage.put("odd.txt", "\ufeffé\r\nno end")
    (stage.root / "link.md").symlink_to("plan.md")
    ann, bo = pair(stage)
    ann("empty status", "swg_status")
    ann("read", "swg_read", path="plan.md")
    bo("read by an alias", "swg_read", path="./plan.md")
    bo("read through a link", "swg_read", path="link.md")
    odd = ann("byte order mark", "swg_read", path="odd.txt")["content"]
    ann("write it back", "swg_write", path="odd.txt", content=f"{odd}.")
    stage.look("other bytes unchanged", "odd.txt")
    ann("write", "swg_write", path="plan.md", content="one\nann\n")
    bo("stale", "swg_write", path="plan.md", content="one\nbo\n")
    stage.look("not overwritten", "plan.md")
    bo("reacquire", "swg_reacquire", path="plan.md")
    bo("redo", "swg_write", path="plan.md", content="one\nann\nbo\n")
    bo("write again", "swg_write", path="plan.md", content="one\nann\nbo\nmore\n")
    bo("read own write", "swg_read", path="plan.md")
    stage.look("both changes", "plan.md")
    bo("status", "swg_status")
    ann("create", "swg_write", path="notes/new.md", content="new\n")
    bo("read the new file", "swg_read", path="notes/new.md")
    ann("read when stale", "swg_read", path="plan.md")
    ann("write after that read", "swg_write", path="plan.md", content="one\nann\nbo\nmore\nend\n")


def versions(stage: Stage) -> None:
    stage.put("plan.md", "one\n")
    ann, bo = pair(stage)
    first = ann("read", "swg_read", path="plan.md")
    bo("read too", "swg_read", path="plan.md")
    ann("gate", "swg_gate", **gate("plan.md", first))
    ann("no generation", "swg_gate", **gate("plan.md", first | {"owner_generation": None}))
    ann("wrong generation", "swg_gate", **gate("plan.md", first | {"owner_generation": 7}))
    bo("win", "swg_write_cas", **cas("plan.md", 1, "one\nbo\n"))
    ann("gate when moved", "swg_gate", **gate("plan.md", first))
    ann("lose", "swg_write_cas", **cas("plan.md", 1, "one\nann\n"))
    ann("too new", "swg_write_cas", **cas("plan.md", 9, "nine\n"))
    stage.look("not overwritten", "plan.md")
    ann("reacquire", "swg_reacquire", path="plan.md")
    second = ann("read again", "swg_read", path="plan.md")
    ann("gate again", "swg_gate", **gate("plan.md", second))
    ann("redo", "swg_write_cas", **cas("plan.md", 2, "one\nbo\nann\n"))
    stage.look("both changes", "plan.md")
    for attempt in range(1, 9):
        bo.server.call("swg_write_cas", **cas("plan.md", 1, f"attempt {attempt}\n"))
    bo("ninth conflict", "swg_write_cas", **cas("plan.md", 1, "attempt 9\n"))


def bad_input(stage: Stage) -> None:
    stage.put("logo.png", b"\x89PNG\x00\xff\xfe")
    stage.put("src/a.py", "a\n")
    stage.put("../home/outside.md", "outside\n")
    (stage.root / "out.md").symlink_to(stage.home / "outside.md")
    ann, _ = join(stage, "ann")
    ann("read missing", "swg_read", path="none.md")
    ann("reacquire missing", "swg_reacquire", path="none.md")
    ann("swap missing", "swg_write_cas", **cas("none.md", 1, "new\n"))
    ann("gate missing", "swg_gate", path="none.md", expected_version=1, expected_generation=0)
    ann("binary", "swg_read", path="logo.png")
    ann("folder", "swg_read", path="src")
    ann("empty path", "swg_read", path="")
    ann("control character", "swg_read", path="a\nb")
    ann("above the root", "swg_write", path="../home/outside.md", content="new\n")
    ann("link out of the root", "swg_write", path="out.md", content="new\n")
    stage.look("outside untouched", "../home/outside.md")
    ann("absolute", "swg_read", path=str(stage.root / "src/a.py"))
    ann("up and down", "swg_read", path="src/../src/a.py")
    ann("missing argument", "swg_write", path="src/a.py")
    ann("unknown argument", "swg_read", path="src/a.py", colour="red")


def unmanaged(stage: Stage) -> None:
    stage.put("docs/plan.md", "one\n")
    stage.put("free.txt", "one\n")
    ann, bo = (join(stage, name, SWG_MANAGED="docs/**")[0] for name in ("ann", "bo"))
    ann("managed", "swg_read", path="docs/plan.md")
    read = ann("read", "swg_read", path="free.txt")
    bo("write", "swg_write", path="free.txt", content="bo\n")
    ann("overwrite", "swg_write", path="free.txt", content="ann\n")
    ann("gate", "swg_gate", **gate("free.txt", read | {"owner_generation": 0}))
    ann("swap", "swg_write_cas", **cas("free.txt", 1, "swapped\n"))
    ann("status", "swg_status")


def handoffs(stage: Stage) -> None:
    for name in "abcde":
        stage.put(f"{name}.md", "one\n")
    (ann, ann_id), (bo, bo_id), (cy, cy_id) = (join(stage, it) for it in ("ann", "bo", "cy"))
    reads = {name: ann(f"read {name}", "swg_read", path=f"{name}.md") for name in "abcd"}
    ann("to self", "swg_transfer", paths=["a.md"], successor=ann_id)
    ann("to nobody", "swg_transfer", paths=["a.md"], successor=NOBODY)
    ann("to no UUID", "swg_transfer", paths=["a.md"], successor="?")
    ann("no paths", "swg_transfer", paths=[], successor=bo_id)
    ann("path twice", "swg_transfer", paths=["a.md", "a.md"], successor=bo_id)
    bo("accept nothing", "swg_accept", path="a.md")

    ann("offer", "swg_transfer", paths=["a.md", "b.md"], successor=bo_id.replace("-", ""))
    ann("offer again", "swg_transfer", paths=["a.md"], successor=bo_id)
    ann("gate on a kept file", "swg_gate", **gate("d.md", reads["d"]))
    ann("giver writes", "swg_write", path="a.md", content="ann\n")
    ann("giver swaps", "swg_write_cas", **cas("a.md", 1, "ann again\n"))
    ann("giver reads", "swg_read", path="a.md")
    cy("bystander reads", "swg_read", path="a.md")
    cy("bystander offers", "swg_transfer", paths=["a.md"], successor=bo_id)
    cy("bystander accepts", "swg_accept", path="a.md")
    cy("bystander declines", "swg_decline", path="a.md")
    bo("successor withdraws", "swg_withdraw", path="a.md")
    bo("successor reads", "swg_read", path="a.md")
    bo("status", "swg_status")
    bo("accept", "swg_accept", path="a.md")
    bo("accept again", "swg_accept", path="a.md")
    ann("giver writes when accepted", "swg_write", path="a.md", content="late\n")
    bo("successor swaps", "swg_write_cas", **cas("a.md", 1, "one\nbo\n"))
    bo("read when ended", "swg_read", path="a.md")
    ann("withdraw when ended", "swg_withdraw", path="a.md")

    bo("decline", "swg_decline", path="b.md")
    bo("accept when declined", "swg_accept", path="b.md")
    ann("reacquire when declined", "swg_reacquire", path="b.md")
    ann("write when declined", "swg_write", path="b.md", content="one\nann\n")

    ann("read c again", "swg_read", path="c.md")
    ann("offer in part", "swg_transfer", paths=["c.md", "e.md"], successor=bo_id)
    ann("offer to another", "swg_transfer", paths=["c.md"], successor=cy_id)
    bo("accept when superseded", "swg_accept", path="c.md")
    ann("withdraw", "swg_withdraw", path="c.md")
    cy("decline when withdrawn", "swg_decline", path="c.md")

    ann("offer after a write", "swg_transfer", paths=["b.md"], successor=bo_id)
    bo("successor reads b", "swg_read", path="b.md")
    bo("write without accepting", "swg_write", path="b.md", content="one\nann\nbo\n")

    ann("read d again", "swg_read", path="d.md")
    ann("offer d", "swg_transfer", paths=["d.md"], successor=bo_id)
    cy("bystander reads d", "swg_read", path="d.md")
    cy("bystander swaps", "swg_write_cas", **cas("d.md", 1, "one\ncy\n"))


def lost_work(stage: Stage) -> None:
    for name in ["unread", "deleted", "run", "resent", "outside"]:
        stage.put(name, "one\n")
    (stage.root / "run").chmod(0o755)
    ann, bo = pair(stage)
    ann("write unread", "swg_write", path="unread", content="ann\n")
    stage.look("unread file", "unread")

    ann("create", "swg_write", path="new", content="ann\n")
    bo("create too", "swg_write", path="new", content="bo\n")
    ann("create by swap", "swg_write_cas", **cas("swapped", 0, "ann\n"))

    ann("read before deletion", "swg_read", path="deleted")
    (stage.root / "deleted").unlink()
    ann("write deleted", "swg_write", path="deleted", content="ann\n")
    stage.look("deleted file", "deleted")

    ann("read script", "swg_read", path="run")
    ann("write script", "swg_write", path="run", content="two\n")
    stage.look("script", "run")

    ann("read before a peer", "swg_read", path="resent")
    bo("peer reads", "swg_read", path="resent")
    bo("peer writes", "swg_write", path="resent", content="one\nbo\n")
    ann("stale", "swg_write", path="resent", content="one\nann\n")
    ann("reacquire", "swg_reacquire", path="resent")
    ann("resend", "swg_write", path="resent", content="one\nann\n")

    ann("read before an outside edit", "swg_read", path="outside")
    stage.put("outside", "one\nperson\n")
    ann("write over an outside edit", "swg_write", path="outside", content="one\nann\n")
    bo("read an outside edit", "swg_read", path="outside")
    stage.look("outside edit", "outside")


def needless_refusals(stage: Stage) -> None:
    for name in ["held", "same", "gated", "other"]:
        stage.put(name, "one\n")
    ann, bo = pair(stage)
    ann("read", "swg_read", path="held")
    ann("write", "swg_write", path="held", content="one\nann\n")
    bo("read the write", "swg_read", path="held")
    bo("swap after a write", "swg_write_cas", **cas("held", 2, "one\nann\nbo\n"))

    ann("read same", "swg_read", path="same")
    bo("peer reads same", "swg_read", path="same")
    bo("write the same bytes", "swg_write", path="same", content="one\n")
    ann("write after the same bytes", "swg_write", path="same", content="one\nann\n")

    read = ann("read gated", "swg_read", path="gated")
    ann("reacquire another", "swg_reacquire", path="other")
    ann("gate", "swg_gate", **gate("gated", read))

    ann.server.close()
    bo("after the first server left", "swg_read", path="other")


SCENES: list[Scene] = [
    tool_list,
    writes,
    versions,
    bad_input,
    unmanaged,
    handoffs,
    lost_work,
    needless_refusals,
]
