//! A definition that one agent changes while another begins to use it.

use super::*;

/// The definition has `NAME` and `PARAMETERS`, and the user has `USE` where a call goes.
struct Case {
    library: (&'static str, &'static str),
    parameters: [&'static str; 2],
    user: (&'static str, &'static str),
    call: &'static str,
}

const CASES: [Case; 6] = [
    Case {
        library: ("pkg/net.py", "def NAME(PARAMETERS):\n    return 1\n"),
        parameters: ["url", "url, limit"],
        user: ("app.py", "from pkg import net\n\ndef main():\n    USE\n"),
        call: "net.fetch('a')",
    },
    Case {
        library: ("net.js", "export function NAME(PARAMETERS) { return 1; }\n"),
        parameters: ["url", "url, limit"],
        user: ("src/app.js", "import * as web from '../net.js';\nUSE;\n"),
        call: "web.fetch('a')",
    },
    Case {
        library: ("net.ts", "export class Net {\n  NAME(PARAMETERS): number { return 1; }\n}\n"),
        parameters: ["url: string", "url: string, limit: number"],
        user: ("app.ts", "import { Net } from './net';\nconst net = new Net();\nUSE;\n"),
        call: "net.fetch('a')",
    },
    Case {
        library: ("net/client.go", "package net\n\nfunc NAME(PARAMETERS) int { return 1 }\n"),
        parameters: ["url string", "url string, limit int"],
        user: (
            "main.go",
            "package main\n\nimport \"example.com/app/net\"\n\nfunc main() {\n\tUSE\n}\n",
        ),
        call: "net.fetch(\"a\")",
    },
    Case {
        library: ("src/net.rs", "pub fn NAME(PARAMETERS) -> u8 { 1 }\n"),
        parameters: ["url: &str", "url: &str, limit: u8"],
        user: ("src/main.rs", "use crate::net::*;\n\nfn main() {\n    USE;\n}\n"),
        call: "println!(\"{}\", fetch(\"a\"))",
    },
    Case {
        library: (
            "web/Net.java",
            "package web;\nclass Net {\n  static int NAME(PARAMETERS) { return 1; }\n}\n",
        ),
        parameters: ["String url", "String url, int limit"],
        user: ("App.java", "import web.Net;\nclass App {\n  void main() {\n    USE;\n  }\n}\n"),
        call: "Net.fetch(\"a\")",
    },
];

impl Case {
    fn library(&self, name: &str, parameters: usize) -> String {
        self.library.1.replace("NAME", name).replace("PARAMETERS", self.parameters[parameters])
    }

    fn repository(&self) -> Scratch {
        repository(&[(self.library.0, &self.library("fetch", 0)), self.user])
    }

    /// Each new text of the library, and what is said of it.
    fn changes(&self) -> [(String, &'static str); 3] {
        let kept =
            self.library.1.lines().take_while(|it| !it.contains("NAME")).flat_map(|it| [it, "\n"]);
        let removed =
            kept.collect::<String>() + if self.library.1.ends_with("\n}\n") { "}\n" } else { "\n" };
        [
            (self.library("load", 0), "load("),
            (removed, "removed"),
            (self.library("fetch", 1), "limit"),
        ]
    }
}

fn rewrite(agent: &Session, path: &str, text: &str) -> Said {
    agent.read(path);
    agent.write(path, text)
}

#[test]
fn a_rename_a_removal_and_a_new_parameter_are_told_in_each_language() {
    for case in CASES {
        for is_apart in [false, true] {
            let main = case.repository();
            let there = if is_apart { worktree(&main, "side") } else { main.clone() };
            let (ada, bo) = (main.session(Host::Claude), there.session(Host::Claude));
            for (text, words) in case.changes() {
                rewrite(&ada, case.library.0, &text).silent();
                let said = bo.edit(case.user.0, "USE", case.call).ok().says("definition_changed");
                said.says(&ada.name()).says(case.parameters[0]).says(words);
                bo.edit(case.user.0, case.call, "USE").silent();
            }
        }
    }
}

#[test]
fn changing_what_a_peer_has_begun_to_use_is_told() {
    for case in CASES {
        let main = case.repository();
        let (ada, bo) = (main.session(Host::Claude), worktree(&main, "side").session(Host::Claude));
        bo.edit(case.user.0, "USE", case.call).silent();
        let words =
            format!("{}, on branch side, has begun to use fetch in {}", bo.name(), case.user.0);
        rewrite(&ada, case.library.0, &case.library("load", 0)).ok().says(&words);
    }
}

#[test]
fn a_reader_hears_in_mid_turn_and_once() {
    let (case, scratch) = (&CASES[0], CASES[0].repository());
    let [ada, bo] = scratch.sessions(Host::Claude);
    bo.read(case.library.0).silent();
    ada.edit(case.library.0, "return 1", "return 2").silent();
    ada.edit(case.library.0, "url", "url, limit=1").silent();
    bo.read("app.py").silent();
    ada.edit(case.library.0, "fetch", "load").silent();
    bo.read("app.py").says("renamed `def fetch(url)` to `def load(url, limit=1)`");
    bo.read("app.py").silent();
}

#[test]
fn a_namesake_or_a_call_that_fits_is_no_use_of_the_old_form() {
    let (case, scratch) = (&CASES[0], CASES[0].repository());
    let [ada, bo] = scratch.sessions(Host::Claude);
    rewrite(&ada, case.library.0, &case.library("fetch", 1)).silent();
    for (at, text) in [
        "from other.net import fetch\nfetch('a')\n",
        "import requests\nfrom pkg import net\nrequests.fetch('a')\n",
        "from pkg.net import *\ndef fetch(url): pass\nfetch('a')\n",
        "from pkg.net import fetch\nfetch('a', limit=2)\n",
        "from pkg.net import fetch\nfetch('a'\n",
    ]
    .into_iter()
    .enumerate()
    {
        bo.write(&format!("{at}.py"), text).silent();
    }
    bo.write("pkg/near.py", "from .net import fetch\nfetch('a')\n").says("definition_changed");
}

#[test]
fn a_definition_that_has_only_moved_is_not_removed() {
    let scratch = repository(&[
        ("a.go", "package a\n\nfunc Load() {}\n"),
        ("api.py", "def load(): pass\n"),
        ("lib.py", "def f(): pass\n"),
    ]);
    let (ada, bo) =
        (scratch.session(Host::Claude), worktree(&scratch, "side").session(Host::Claude));
    ada.shell("git mv a.go b.go; sed -i 's/f()/g()/' lib.py").silent();
    rewrite(&ada, "api.py", "from core import *\n").silent();
    bo.write("u.go", "package a\n\nfunc G() { Load() }\n").silent();
    bo.write("u.py", "from api import load\nload()\n").silent();
    bo.write("v.py", "from lib import f\nf()\n").says("renamed `def f()` to `def g()`");
}

#[test]
fn a_later_change_is_told_with_its_own_author() {
    let main = repository(&[("lib.ts", "export function f(a: number) {}\n")]);
    let ([ada, cy], bo) =
        (main.sessions(Host::Claude), worktree(&main, "side").session(Host::Claude));
    rewrite(&ada, "lib.ts", "export function f(a: string) {}\nexport function g() {}\n");
    main.commit_all();
    bo.shell("git merge -q main");
    bo.read("lib.ts");
    bo.write("u.ts", "import { f } from './lib';\nf('a');\n").silent();
    ada.edit("lib.ts", "g()", "h()");
    cy.read("lib.ts");
    cy.edit("lib.ts", "{}", "{ 1 }");
    let words = format!("{}, on branch main, has renamed", ada.name());
    bo.write("v.ts", "import { g } from './lib';\ng();\n").says(&words);
}

#[test]
fn a_name_is_followed_as_its_language_does() {
    let (go, rust) = ("package lib\nfunc old() {}\n", "pub fn old() {}\n");
    let class = "class C:\n    def old(self): pass\n";
    for (is_told, [library, text, user, call]) in [
        (true, ["a.go", go, "cmd/m.go", "package m\nimport \"x.io/lib\"\nvar a = lib.old()\n"]),
        (false, ["a.go", go, "cmd/m.go", "package m\nimport \"x.io/b\"\nvar a = b.old()\n"]),
        (false, ["lib/a.go", go, "cmd/m.go", "package m\nimport \"lib\"\nvar a = lib.old()\n"]),
        (true, ["a/src/util.rs", rust, "a/src/x.rs", "use crate::util::old;\nfn f() { old() }\n"]),
        (false, ["a/src/util.rs", rust, "b/src/x.rs", "use crate::util::old;\nfn f() { old() }\n"]),
        (false, ["app/json.py", "def old(): pass\n", "u.py", "import json\njson.old()\n"]),
        (false, ["c.py", class, "u.py", "import os\nfrom c import C\nC()\nos.environ.old()\n"]),
        (
            true,
            ["l.js", "exports.old = () => 1;\n", "u.js", "const l = require('./l');\nl.old();\n"],
        ),
        (
            false,
            [
                "l.js",
                "export default function old() {}\n",
                "u.js",
                "import old from './l';\nold();\n",
            ],
        ),
        (true, ["l.ts", "export enum E { old }\n", "u.ts", "import { E } from './l';\nE.old;\n"]),
        (
            true,
            [
                "src/main/p/E.java",
                "enum E { old }\n",
                "src/test/p/T.java",
                "class T { E e = E.old; }\n",
            ],
        ),
    ] {
        let scratch = repository(&[(library, text)]);
        let [ada, bo] = scratch.sessions(Host::Claude);
        rewrite(&ada, library, &text.replace("old", "fresh"));
        let said = bo.write(user, call);
        _ = if is_told { said.says("definition_changed") } else { said.silent() };
    }
}
