use super::check;

#[test]
fn what_only_looks_like_a_write_is_none() {
    check(&[
        (r#"echo "a > b" 'c > d' e\>f"#, ""),
        ("[[ a > b ]] && (( a > b )); echo $((a > b))", ""),
        ("ls 2>&1 >/dev/null >&2 2>&- # > f", ""),
        ("cat <<EOF\nrm f > a\nEOFX\n  EOF\nrm b\nEOF", ""),
        ("wipe() { rm f; } > a; function other { rm b; }", ""),
        ("cp -n a b; mv -n a b; rm --help f; ln -s a b", ""),
        ("rm d missing; rm -r .; cp d e; cp missing f", ""),
        ("[ -f f ] || echo x > f; if [[ ! -e a ]]; then rm b; fi", ""),
        ("false && rm f; true || rm f; cd missing && rm f; exit; rm f", ""),
        ("command -v rm f; bash -n run.sh", ""),
        ("echo x > new; rm new", ""),
        ("find . -name '*.md' | xargs grep x | sort | uniq -c | awk 'NR>1 {print $1}'", ""),
    ]);
}

#[test]
fn whole_files() {
    check(&[
        ("echo a > f; echo b >> f", r#"f="a\nb\n""#),
        ("rm f; echo x >| f", r#"f="x\n""#),
        ("echo x > f; sed -i s/x/y/ f", "f=output"),
        (": > f; > a; truncate -s 0 b", r#"a="" b="" f="""#),
        ("cat > tmp <<EOF\nx\nEOF\nmv tmp f", r#"f="x\n""#),
        ("cat > f <<EOF\n$USER\nEOF", "f=output"),
        ("cat a > b; cp a f; install -m 644 a d", "b=copy(a) d/a=copy(a) f=copy(a)"),
        ("ls &> f; ls 2> a; cat a b > b", "a=output b=output f=output"),
        ("cat f; echo x > f", r#"f="x\n""#),
        ("cp f f.bak; echo x > f", r#"f="x\n" f.bak=copy(f)"#),
        ("sort f > f", "f=output"),
        ("dd if=a of=f; sort -o b a; ln -sf a x.md", "b=output f=output x.md=output"),
        ("curl -fsSLo f URL; wget -qO a URL; wget -qO- URL", "a=output f=output"),
        ("if grep -q x a; then echo 1 > f; else echo 2 > f; fi", "f=output"),
        ("while read x; do echo y; done < a > f", "f=output"),
        ("echo $(mktemp) > f", "f=output"),
        ("exec > f; cat a; cat b", "f=output"),
    ]);
}

#[test]
fn edits() {
    check(&[
        ("echo x >> f; echo x | tee -a a; dd of=b conv=notrunc", "a=edit b=edit f=edit"),
        (r#"sed -i "s/a/$x/" f; sed -i '' -e s/a/b/ a; sed -Ei s/a/b/ b"#, "a=edit b=edit f=edit"),
        ("sed -i.bak s/a/b/ f; sed -i .old s/a/b/ a", "a=edit a.old=copy(a) f=edit f.bak=copy(f)"),
        ("perl -0pi -e 's/a/b/' f; awk -i inplace '{print}' a", "a=edit f=edit"),
        ("jq . f > tmp && mv tmp f", "f=edit"),
        ("sort f | sponge f; sort -o a a", "a=edit f=edit"),
        (r#"tmp=$(mktemp); sed s/a/b/ f > "$tmp" && mv "$tmp" f"#, "f=edit"),
        ("{ echo top; cat f; } > f.new; cat f.new > f; rm f.new", "f=edit"),
        (r#"x=$(cat f); echo "$x more" > f; echo "$(< a)" > a"#, "a=edit f=edit"),
        ("format < f > tmp; mv tmp f", "f=edit opaque"),
    ]);
}

#[test]
fn deletes_and_moves() {
    check(&[
        ("/bin/rm -f -- f *.md; unlink a", "a=delete f=delete x.md=delete y.md=delete"),
        ("echo x > d/new; rm -rf d/", "d=delete"),
        ("mv a b; mv f d", "a=move(b) b=copy(a) d/f=copy(f) f=move(d/f)"),
        ("mv a new; mv new b", "a=move(b) b=copy(a)"),
        ("mv d new; mv e new", "d=move(new) e=move(new/e)"),
        ("git mv a new; git rm -q f; git rm --cached b", "a=move(new) f=delete new=copy(a)"),
        ("cp -r d/. e", "e/a=copy(d/a) opaque"),
    ]);
}

#[test]
fn structure() {
    check(&[
        ("(cd d; rm a); rm b; cd e && rm ../f", "b=delete d/a=delete f=delete"),
        ("pushd d; rm g; popd; rm f; cd e | ls; rm a", "a=delete d/g=delete f=delete"),
        (r#"cd "$where"; rm f"#, "opaque"),
        ("grep -q x a || cd d; rm a", "opaque"),
        ("x=a; if grep -q x f; then x=b; fi; rm $x", "opaque"),
        ("x=a; read x; rm $x f", "f=delete opaque"),
        ("case $1 in a|b) rm a;; (c) ;; *)\nrm b\n;;\nesac", "a=delete b=delete"),
        ("for ((i=0; i<2; i++)); do rm f; done; until ls; do rm a; done", "a=delete f=delete"),
        ("echo $(rm a) `rm b` <(rm f)", "a=delete b=delete f=delete"),
        ("sudo -u x env A=1 timeout 5 nice -n 1 nohup rm f", "f=delete"),
        (r#"bash -lc 'cd d && rm "$1"' _ a; time rm $PWD/f"#, "d/a=delete f=delete"),
        ("ls | xargs -I{} cp {} f", "f=output"),
        ("rm f\necho \"unclosed > a", "f=delete opaque"),
        ("rm f\nfi\nrm a", "f=delete opaque"),
        ("rm f\nif true; then rm a", "f=delete opaque"),
        ("if false; then rm a; elif ! false\nthen { (rm b) }; else rm f; fi", "b=delete"),
        ("true &&\n# why\nrm a ||\nrm b", "a=delete b=delete"),
        ("function g { rm $1; }; h()\n(rm b); g a; h", "a=delete b=delete"),
        ("echo $(case x in x) rm a; esac); for x in b; { rm $x; }", "a=delete b=delete"),
        ("echo if done } | while ls; do if ls; then rm a; fi done", "a=delete"),
        ("{ rm a; } b", "opaque"),
        ("time\nrm a; for x do :; done; for x\nin b; do rm $x; done", "a=delete b=delete"),
        ("if true; then rm a; select x in b; do rm $x; done; fi", "a=delete opaque"),
        ("coproc c { rm a; }; coproc rm b; wait", "a=delete b=delete"),
    ]);
}

#[test]
fn reads() {
    check(&[
        ("cat a b; nl -ba f; jq . d/a; less e/a", "read(a) read(b) read(f) read(d/a) read(e/a)"),
        ("head a; head -3 b; tail -n 4 f", "read(a,1..10) read(b,1..3) read(f,-4)"),
        ("tail -n +5 a; head -c 9 b; sed '' f", "read(a,5..) read(b,?) read(f)"),
        ("sed -n '10,40p;50p' f; sed -n '1,$p' a", "read(f,10..40) read(f,50..50) read(a)"),
        ("nl -ba f | sed -n '1,200p'; cat a | head -50", "read(f,1..200) read(a,1..50)"),
        ("tail -n +10 f | head -5; head -50 a | tail -10", "read(f,10..14) read(a,41..50)"),
        ("cat a b | head; sed -n '/x/,/y/p' f", "read(a,?) read(b,?) read(f,?)"),
        ("cat f | grep x; wc a; x=$(cat b); cat a > /dev/null; sed s/a/b/ f", ""),
        ("cat missing d; grep -q x a || cat f", ""),
        ("sed -i s/a/b/ f && cat < f 2>&1", "f=edit read(f)"),
    ]);
}

#[test]
fn scripts_and_other_programs() {
    check(&[
        ("./run.sh; ./a; bash d/a x", "script(run.sh) script(d/a) opaque"),
        (". a; python3 -u b; uv run --with x t.py", "script(a) script(b) script(t.py) opaque"),
        ("python -m pytest a; node -e x b; python - <<EOF\nx > f\nEOF", "opaque"),
        ("cargo fmt", "opaque"),
        ("find . -delete", "opaque"),
        ("sed 's/a/b/w out' f", "opaque"),
        (r#"echo x > "$out""#, "opaque"),
        ("sleep 1 &", "background"),
        ("sleep 1 & sleep 2 & wait", ""),
        ("(sleep 1 &); wait", "background"),
        ("setsid sleep 1", "background"),
        ("writefence claim 'a b'; writefence read $x", "own(claim,a b)"),
        ("writefence run f -- rm f", "f=delete own(run,f,--,rm,f)"),
    ]);
}
