//! The groups and examples in `--help`, and the shell completions.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::args::Cli;

/// The commands by who uses them. A person needs the first seven before any other.
const GROUPS: &[(&str, &[&str])] = &[
    ("Start here", &["init", "doctor", "status", "changes", "history", "ui", "demo"]),
    (
        "For people",
        &["conflicts", "blame", "diff", "restore", "discard", "watch", "say", "release", "forget"],
    ),
    (
        "For agents and scripts",
        &[
            "read",
            "commit",
            "edit",
            "update",
            "publish",
            "claim",
            "run",
            "reacquire",
            "transfer",
            "gate",
            "snapshot",
            "wait",
        ],
    ),
    ("For teams of agents", &["send", "inbox", "tasks", "state", "decisions", "handoffs"]),
    ("For hosts", &["mcp", "serve", "hook"]),
    ("Upkeep", &["gc", "export", "import", "completions"]),
];

const FIRST_STEPS: &[&str] = &[
    "writefence init              # guard this project's agents",
    "writefence changes           # who has which uncommitted work?",
    "writefence ui                # watch them at work, in a browser",
    "writefence history plan.md   # who changed the plan?",
    "writefence demo              # see a lost update stopped",
];

/// Each is shown in the help of the command that it runs.
const EXAMPLES: &[&str] = &[
    "writefence init",
    "writefence init claude --git --dry-run",
    "writefence init --remove",
    "writefence mcp --agent ada --tools files,room",
    "writefence serve --listen 127.0.0.1:7419 --tokens ~/writefence-tokens",
    "writefence ui --agent owner --port 7420",
    "writefence run --claim deploy/ --wait-seconds 60 -- ./deploy/go.sh",
    "writefence discard -- git reset --hard",
    "writefence changes diff --by claude-3f > feature.patch",
    "writefence changes commit --by claude-3f -m 'Add retries'",
    "writefence changes undo --by codex --turn --dry-run",
    "writefence read plan.md",
    r#"writefence read plan.md --have "$VIEW"  # only what changed since"#,
    "writefence read plan.md --version 3 --raw > old.md",
    "writefence commit notes.md < draft.md  # a new file",
    r#"writefence commit plan.md --base "$VIEW" --merge < draft.md"#,
    r#"writefence edit plan.md --base "$VIEW" --old '[ ] test' --new '[x] test'"#,
    "writefence edit log.md --append 'tests pass'",
    r#"writefence edit memory.json --pointer /owner --value '"ada"'"#,
    "writefence update count.txt -- awk '{print $1+1}'",
    "writefence publish --note 'split the plan' < changes.json",
    r#"writefence reacquire plan.md --agent ada --have "$VIEW""#,
    "writefence claim src/auth --agent ada --purpose 'new tokens'",
    "writefence release --agent ada",
    "writefence release src/auth --force  # whoever holds it",
    "writefence transfer plan.md --agent ada --to bo --note 'yours now'",
    "writefence transfer plan.md --agent bo --action accept",
    r#"writefence gate --view plan.md="$VIEW" && ./deploy.sh"#,
    "writefence snapshot plan.md memory.json --name before-rewrite",
    r#"writefence restore plan.md --version 3 --base "$VIEW""#,
    r#"writefence restore --snapshot before-rewrite --view plan.md="$VIEW""#,
    r#"writefence wait --view plan.md="$VIEW" --timeout-seconds 120"#,
    "writefence watch plan.md memory.json",
    "writefence status plan.md  # whose copy is out of date?",
    "writefence history plan.md --limit 10",
    "writefence diff plan.md  # the last change",
    "writefence diff plan.md --from 3 --to 7",
    "writefence send '*' 'review the parser' --kind task --agent ada",
    "writefence inbox --agent bo --since-id 40 --wait-seconds 60",
    "writefence tasks next --agent bo --lease-seconds 600",
    r#"writefence tasks ack 7 succeeded --agent bo --lease-token "$TOKEN""#,
    "writefence state get settings",
    r#"writefence state set settings '{"retries": 3}' --if-match "$ETAG""#,
    "writefence completions bash > ~/.local/share/bash-completion/completions/writefence",
    "writefence completions zsh > ~/.zfunc/_writefence",
    "writefence completions fish > ~/.config/fish/completions/writefence.fish",
];

pub fn grammar() -> Command {
    let with_own_examples = |command: Command| {
        let is_own = |line: &&str| line.split(' ').nth(1) == Some(command.get_name());
        match EXAMPLES.iter().copied().filter(is_own).collect::<Vec<_>>() {
            own if own.is_empty() => command,
            own => command.after_help(section(&own)),
        }
    };
    let statuses = "Exit status: 0 done, 1 fault, 2 usage, 3 refused.";
    let ending = format!("{}\n\n{statuses}", section(FIRST_STEPS));
    let cli = Cli::command();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{{options}}{{after-help}}",
        groups(&cli)
    );
    cli.help_template(template).after_help(ending).mut_subcommands(with_own_examples)
}

/// clap can only list commands under one heading.
fn groups(cli: &Command) -> String {
    let styles = clap::builder::Styles::default();
    let (heading, literal) = (*styles.get_header(), *styles.get_literal());
    let line = |name: &&str| {
        let about = cli.find_subcommand(name).and_then(Command::get_about);
        format!(
            "  {literal}{name:<11}{literal:#}  {}\n",
            about.map(ToString::to_string).unwrap_or_default()
        )
    };
    let group = |(title, names): &(&str, &[&str])| {
        format!("{heading}{title}:{heading:#}\n{}\n", names.iter().map(line).collect::<String>())
    };
    GROUPS.iter().map(group).collect::<String>() + &format!("{heading}Options:{heading:#}\n")
}

fn section(examples: &[&str]) -> String {
    let heading = *clap::builder::Styles::default().get_header();
    format!("{heading}Examples:{heading:#}\n  {}", examples.join("\n  "))
}

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "writefence", &mut script);
    script
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        let cli = Cli::command();
        let mut all: Vec<&str> = cli.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }

    #[test]
    fn every_example_parses() {
        for example in FIRST_STEPS.iter().chain(EXAMPLES) {
            let words = shlex::split(example).unwrap().into_iter();
            let words = words.take_while(|word| !["<", ">", "&&"].contains(&word.as_str()));
            assert!(grammar().try_get_matches_from(words).is_ok(), "{example}");
        }
    }
}
