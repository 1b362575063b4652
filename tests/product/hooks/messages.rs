//! What hooks say: only news, briefly, and never two things that contradict each other.

use super::*;

#[test]
fn a_stash_of_others_work_gets_a_few_lines_and_the_command_for_its_own() {
    on_each_host(|host| {
        let (long, scratch) = (plan(600), with_plan());
        scratch.write("long.md", &long);
        scratch.commit_all();
        let [ada, bo, cy] = scratch.sessions(host);
        for (peer, n) in [(&bo, 10), (&cy, 500)] {
            peer.edit("long.md", long.lines().nth(n).unwrap(), &format!("changed {n}")).ok();
        }
        ada.edit("plan.md", "alpha", "first").silent();

        let first =
            ada.shell("git stash").denied("unread_file").says("`git stash`").says("long.md");
        let first =
            first.says(&bo.name()).says(&cy.name()).says("+changed 10").says("+changed 500");
        assert!(first.denial.as_ref().unwrap().len() < 600, "{first:?}");
        (0..2).for_each(|_| assert_eq!(ada.shell("git stash").denial, first.denial));
        first.says("git stash push -u -- plan.md");
        ada.shell("git stash push -u -- plan.md").silent();
    });
}

#[test]
fn after_a_stash_or_a_switch_the_author_gets_one_message_with_where_its_work_is() {
    on_each_host(|host| {
        for (command, place) in [
            ("writefence discard -- git stash -q", "the stash"),
            ("git switch -q old", "branch work"),
        ] {
            let scratch = repository();
            scratch.git("branch old").exits(0);
            scratch.git("switch -qc work").exits(0);
            let [ada, bo] = scratch.sessions(host);
            bo.read("plan.md");
            add_line(&bo);
            command.contains("switch").then(|| scratch.git("commit -qam theirs").exits(0));
            ada.shell(command).ok();

            let told = bo
                .edit("plan.md", "alpha", "first")
                .ok()
                .says(place)
                .says(&ada.name())
                .omits("Keep this");
            assert_eq!(told.context.lines().count(), 2, "{told:?}");
            bo.edit("plan.md", "beta", "second").silent();
            bo.prompt("go on").silent();
            // It may put its line back once it has seen the file.
            bo.read("plan.md").silent();
            bo.write("plan.md", &BOTH.replace("beta", "second")).silent();
        }
    });
}

#[test]
fn work_that_is_back_before_its_author_calls_is_no_news() {
    let scratch = repository();
    let [ada, bo] = scratch.sessions(Host::Claude);
    add_line(&bo);
    ada.shell("writefence discard -- git stash -q").ok();
    ada.shell("git stash pop -q").silent();
    bo.prompt("go on").silent();
}

#[test]
fn an_agent_alone_hears_nothing_of_its_own_commands() {
    let commit = "git -c user.name=A -c user.email=a@example.com commit -q";
    let day = [
        "sed -i s/alpha/first/ plan.md".into(),
        "echo more >> plan.md".into(),
        "sh format.sh".into(),
        "sh generate.sh 1".into(),
        "cat generated.txt".into(),
        "sh generate.sh 2".into(),
        "sh build.sh; rm -rf node_modules build".into(),
        "sh build.sh > build.log; tail -1 build.log".into(),
        "git stash -q".into(),
        "git stash pop -q".into(),
        format!("git add -A && {commit} -m work"),
        "sh generate.sh 3".into(),
        format!("{commit} -a --amend -m work"),
        "sh format.sh; cp plan.md copy.md".into(),
        "git checkout -q . && git clean -fq".into(),
        "git switch -qc side && git reset -q --hard HEAD~1".into(),
        "git switch -q - && git branch -qD side".into(),
        "git reset -q --hard HEAD~1".into(),
    ];
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write(".gitignore", "node_modules/\nbuild/\n*.log\n");
        scratch.write("format.sh", "sed -i 's/$/ /' plan.md");
        scratch.write("generate.sh", "seq $1 9 | sed \"s/^/v$1 /\" > generated.txt");
        scratch.write(
            "build.sh",
            "mkdir -p build node_modules; date +%N | tee build/a node_modules/b",
        );
        scratch.commit_all();
        let ada = scratch.session(host);
        for _ in 0..4 {
            ada.prompt("go on").silent();
            ada.read("plan.md").silent();
            ada.write("notes.md", "notes\n").silent();
            for command in &day {
                let said: Said = ada.shell(command);
                assert!(said.context.is_empty(), "{command}: {said:?}");
                said.ok();
            }
            ada.end_turn();
        }
    });
}

#[test]
fn a_peers_formatter_is_told_in_a_line() {
    on_each_host(|host| {
        let scratch = Scratch::with("long.md", plan(100));
        scratch.commit_all();
        let [ada, bo] = scratch.sessions(host);
        ada.read("long.md");
        opaque(&scratch, &bo, "sed -i 's/ /  /' long.md").silent();

        let told = ada.shell("echo more >> long.md").ok().says("in layout only").says("`tool.sh`");
        assert!(told.context.len() < 200, "{told:?}");
        ada.shell("echo more >> long.md").silent();
        let denial = ada.write("long.md", &plan(100)).denied("stale_view").says("Only its layout");
        assert!(denial.denial.unwrap().len() < 300);
    });
}

#[test]
fn an_agent_that_buries_a_write_is_told_so_in_the_second_person() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        let late = ada.begin(Tool::write("plan.md", MINE)).outwaited();
        bo.edit("plan.md", "alpha", "one").ok();
        late.complete().ok().says("Your write replaced").says("> one").omits(&ada.name());
        bo.prompt("go on").says(&format!("A write by {} undid your change", ada.name()));
    });
}

#[test]
fn much_news_fits_in_2000_characters_and_no_loss_is_left_untold() {
    let scratch = Scratch::new();
    let paths: Vec<String> =
        (0..40).map(|n| format!("a/rather/long/path/to/file-{n}.md")).collect();
    paths.iter().for_each(|path| scratch.write(path, PLAN));
    scratch.commit_all();
    let (bo, peers) = (scratch.session(Host::Claude), scratch.sessions::<5>(Host::Claude));
    bo.shell("echo mine | tee -a a/rather/long/path/to/*").ok();
    for (peer, paths) in peers.iter().zip(paths.chunks(8)) {
        peer.shell(&format!("writefence discard -- git checkout -q {}", paths.join(" "))).ok();
    }
    let told = [(); 2].map(|()| bo.prompt("go on").ok().context);
    assert!(told.iter().all(|it| it.chars().count() <= 2000), "{told:?}");
    peers.iter().for_each(|peer| assert!(told.concat().contains(&peer.name()), "{told:?}"));
    bo.prompt("go on").silent();
}

#[test]
fn a_linter_that_prunes_an_agents_lines_is_no_stale_save() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    ada.write("a.py", "import os\nimport re\nprint(re)\n").silent();
    opaque(&scratch, &ada, "sed -i 1d a.py").silent();

    ada.edit("a.py", "print(re)", "print(re)\nprint(1)").silent();
    during(&ada, || scratch.write("a.py", "import re\nprint(re)\n")).says("undone");
}
