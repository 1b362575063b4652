use super::{check_in, effects, folder, put};
use crate::shell::{MAX_BYTES, MAX_FILES};

#[test]
fn what_is_over_a_limit_is_opaque() {
    let folder = folder();
    let nest = |open: &str, close: &str| open.repeat(20_000) + "ls" + &close.repeat(20_000);
    for command in [
        nest("( ", " )"),
        nest("(", ") "),
        nest("{ ", "; }"),
        nest("echo \"$(", ")\""),
        nest("cat <<E\n$(", ")"),
        nest("f() ", ""),
        nest("if ", "; then ls; fi"),
        nest("env ", ""),
        nest("eval ", ""),
        nest("ls && ", ""),
        nest("ls | ", ""),
        "x".repeat(MAX_BYTES + 1),
        "f() { f; f; }; f".into(),
        "x=ab; for i in {1..999}; do for j in {1..999}; do x=$x$x; done; done".into(),
        "rm {1..99}{1..99}".into(),
    ] {
        let start = &command[..command.len().min(40)];
        assert!(effects(&command, folder.path()).opaque, "{start}");
    }
}

#[test]
fn a_glob_with_too_many_matches_is_unknown() {
    let folder = folder();
    (0..=MAX_FILES).for_each(|n| put(folder.path(), &format!("many/{n}"), ""));
    check_in(folder.path(), &[("rm many/* f", "f=delete opaque")]);
    assert!(effects("rm many/*", folder.path()).doubt.is_some());
    assert!(effects("ls many/*; rm $x", folder.path()).doubt.is_none());
}

#[test]
fn junk_never_panics() {
    let tokens = r#"; & && | || ( ) (( )) { } [[ ]] [ ] < > >> << <<- <<< >& $ $( ${ $' ` ' "
        \ # = *
        ~ , .. / - -- -n -i -c -e % é 0 1 18446744073709551615 f d x EOF if then else fi for in do
        done case esac ;; function cat echo printf sed head tail cp mv rm cd env bash eval xargs"#;
    let tokens: Vec<_> = tokens.split_whitespace().chain(["\n", "\t", "\0"]).collect();
    let folder = folder();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut command = String::new();
        for _ in 0..random.usize(..16) {
            command.push_str(tokens[random.usize(..tokens.len())]);
            command.push_str(if random.u8(..3) == 0 { "" } else { " " });
        }
        let effects = effects(&command, folder.path());
        assert!(effects.writes.iter().all(|(path, _)| path.is_absolute()), "{command:?}");
    }
}
