//! Runs commands for real, and holds what they did against what was foretold.

use super::{Write, bash, effects, files, folder};

const COMMANDS: &[&str] = &[
    "cat <<EOF > f\n  a\n\nEOF\necho z > b",
    "cat > f <<'EOF' && echo a > b || rm a\n\\a $x `y`\nEOFX\nEOF",
    "cat <<EOF | tee f new | cat > b\na\nEOF",
    "cat <<-EOF >f\n\ta\n\t\tb\tc\n\tEOF",
    "cat <<EOF>f; echo x > b\nEOF",
    "x=1; cd d && cat > g <<EOF 2>&1\n$x \\$y \\\"q\\\" 'é' \\\\ a\\\nb\nEOF",
    "cat <<A > f; cat <<\\B > b\none\nA\n$two\nB",
    "echo \"$(cat <<'EOF'\nit's ) > a\nEOF\n)\" > f",
    r#"cat > f <<< "a  b""#,
    "ls | cat | cat\necho a > f",
    "echo a\n\\rm b",
    "true && echo a | cat > f - && echo > b x y",
    "> f echo a\\ b \"c  \\\"d\\\" \\n\" 'e'$'\\t\\'f' a#b $ \\\n g",
    r"echo -n a > f; echo -e 'b\tc\n' >> f; echo -- -n >> f",
    r"printf '%s=%d%%\n' a 1 b 2 > f; printf -- '-x\n' > b",
    r#"dir=d; n=g; echo x > $dir/$n.txt; cp $dir/$n "${dir}-$n""#,
    r#"x='a  b'; echo $x "$x" > f; rm $x"#,
    r#"for f in *.md; do mv "$f" "${f%.md}.txt"; done"#,
    r#"for f in d/*; do cp $f "$(basename $f).${f%%/*}"; done"#,
    "for f in a b f; do [ $f = b ] && continue; echo $f; done > new",
    "echo a | cat | cat > f && cd d && ls | cat | cat > /dev/null && rm a; rm g",
    "ls | cat | cat && echo a | cat | cat | cat > f && echo b > b",
    "echo {a,b}.{1..2} {} > f; cp a{,.bak}; rm {d,e}/a",
    "echo new > z.md; rm x.md; echo *.md '*.md' *.no > f; rm */a",
    "{ echo a; echo b >&2; (echo c); } > f 2> b",
    r#"say() { echo "$2" > "$1"; }; say f x; say b y"#,
    "if [ -d f ]; then rm f; elif test -f a; then rm a; else rm b; fi",
    "mkdir -p n/m && cd n/m && echo x > f && cd - && cp a n",
    "mv a t; mv b a; mv t b",
    "cp a b d; mv f e",
    "sh -c 'echo a > f'; bash <<'EOF'\nrm b\nEOF",
    r#"eval 'x=f'; export y=$x; rm "$y""#,
    "sort f > t && mv t f; echo x >> a; sed -i.bak s/one/1/ b",
    "rm -r d; mkdir d; echo x > d/a",
];

#[test]
fn the_files_that_change_are_those_foretold() {
    for command in COMMANDS {
        let folder = folder();
        let before = files(folder.path());
        let effects = effects(command, folder.path());
        assert!(!effects.opaque, "{command:?}");
        bash(command, folder.path());
        let after = files(folder.path());

        let mut expected = before.clone();
        for (path, write) in effects.writes {
            match write {
                Write::Text(text) => _ = expected.insert(path, text),
                Write::CopyOf(source) => _ = expected.insert(path, before[&source].clone()),
                Write::Delete | Write::MoveTo(_) => expected.retain(|at, _| !at.starts_with(&path)),
                Write::Edits(_) => {
                    assert_ne!(before.get(&path), after.get(&path), "{command:?}");
                    expected.insert(path.clone(), after[&path].clone());
                }
                vague => panic!("{command:?} gave {vague:?} for {path:?}"),
            }
        }
        assert_eq!(expected, after, "{command:?}");
    }
}
