//! Seeded random sessions. `SEED` and `STEPS` make them other and longer.

use fastrand::Rng;

use super::*;

const FILES: [&str; 6] = ["a.md", "b.md", "c.txt", "src/d.rs", "src/e.rs", "out.log"];

/// A call that an agent alone might make, and that works on the files as they are.
fn any_tool(rng: &mut Rng, scratch: &Scratch, step: u64) -> Tool {
    let [path, other] = [(); 2].map(|()| FILES[rng.usize(..FILES.len())]);
    let text = std::fs::read_to_string(scratch.path(path)).unwrap_or_default();
    let shell = |command: String| Tool::Shell(format!("mkdir -p src; {command}"));
    let Some(first) = text.lines().next() else {
        return Tool::write(path, &format!("new {step}\nsecond\nthird\n"));
    };
    match rng.u8(..20) {
        0 | 1 => Tool::Read(path.into(), None),
        2 => Tool::Read(path.into(), Some(1..=1)),
        3 | 4 => Tool::write(path, &format!("whole {step}\n{text}")),
        5 => Tool::write(path, &format!("other {step}\n")),
        6 | 7 => Tool::edit(path, first, &format!("edited {step}")),
        8 => shell(format!("echo line {step} >> {path}")),
        9 => shell(format!("cat > {path} <<EOF\nhere {step}\nEOF")),
        10 => shell(format!("sort -r {path} > tmp && mv tmp {path}; tail -1 {path}")),
        11 if path != other => shell(format!("cp {path} {other}")),
        12 if path != other => shell(format!("mv {path} {other}")),
        13 => shell(format!("rm {path}")),
        14 => shell(format!("sh ../build.sh {step} {path} {other}")),
        15 => shell(format!("sh ../build.sh {step} > {path}")),
        16 => shell(
            ["git checkout -q .", "git reset -q --hard", "git clean -fq"][rng.usize(..3)].into(),
        ),
        17 => shell("rm -r src".into()),
        18 => shell(format!(
            "writefence read {path}; writefence edit {path} --append 'through us {step}'"
        )),
        _ => shell(format!("sed -n 2,3p {path}; grep -c . {path}")),
    }
}

#[test]
fn an_agent_alone_meets_no_denial() {
    on_each_host(|host| {
        let seed = setting("SEED", 1) * 3 + host as u64;
        let (mut rng, scratch) = (Rng::with_seed(seed), Scratch::with(".gitignore", "*.log\n"));
        FILES[..4].iter().for_each(|path| scratch.write_old(path, PLAN));
        scratch.write("../build.sh", r#"step=$1; shift; echo "built $step" | tee -a "$@""#);
        scratch.commit_all();
        let (ada, mut done) = (scratch.session(host), Vec::new());
        for step in 0..setting("STEPS", 200) {
            if rng.u8(..25) == 0 {
                ada.end_turn();
                ada.prompt("go on").silent();
            }
            let tool = done.push_mut(any_tool(&mut rng, &scratch, step));
            let said = ada.begin(tool.clone()).complete();
            let is_smooth = said.denial.is_none() && said.warning.is_empty() && !said.failed;
            assert!(is_smooth && !said.context.contains("person"), "{said:#?} after {done:?}");
        }
    });
}

/// Adds a line below the agent's own heading, until no denial is in the way.
fn add(session: &Session, rng: &mut Rng, heading: &str, line: &str) {
    let added = format!("{heading}\n{line}");
    eventually("the line is added", || {
        let said = if rng.bool() {
            session.edit("list.md", heading, &added)
        } else {
            // The host's write is not atomic, so a read can find the file empty.
            let text = session.read("list.md").output;
            if !text.contains(heading) {
                return false;
            }
            session.write("list.md", &text.replacen(heading, &added, 1))
        };
        assert_eq!(said.warning, "", "{said:?}");
        said.denial.is_none() && !said.failed
    });
}

#[test]
fn agents_that_add_lines_at_once_lose_none() {
    let hosts = [Host::Claude, Host::Codex, Host::Gemini, Host::Claude];
    let (scratch, lines) = (Scratch::new(), setting("STEPS", 200) / 20);
    let heading = |agent| format!("## Agent {agent}");
    let line = |agent, n| format!("- item {n} of agent {agent}.");
    let sections = (0..hosts.len()).map(|agent| format!("{}\nend {agent}\n\n", heading(agent)));
    scratch.write_old("list.md", sections.collect::<String>());

    at_once(&hosts.map(|host| scratch.session(host)), |agent, session| {
        let mut rng = Rng::with_seed(setting("SEED", 1) * 4 + agent as u64);
        (0..lines).for_each(|n| add(session, &mut rng, &heading(agent), &line(agent, n)));
    });
    let list = scratch.text("list.md");
    for (agent, n) in (0..hosts.len()).flat_map(|agent| (0..lines).map(move |n| (agent, n))) {
        assert_eq!(list.matches(&line(agent, n)).count(), 1, "{} in\n{list}", line(agent, n));
    }
}
