//! Two insertions at one place in source code. In each file, `@@` is that place.

use super::merged;

fn both(path: &str, file: &str, one: &str, other: &str) -> Option<String> {
    let with = |lines: &str| file.replace("@@", lines);
    merged(path, &with(""), &with(one), &with(other))
}

#[test]
fn whole_items_both_stand() {
    for [path, file, one, other] in [
        ["a.py", "import os\n@@\nx = 1\n", "import re\n", "from a import b\n"],
        [
            "a.py",
            "def a():\n    pass\n@@",
            "\n\n@cache\ndef b():\n    pass\n",
            "\n\n@cache\ndef c():\n    pass\n",
        ],
        ["a.py", "T = {\n    'a': 1,\n@@}\n", "    'b': 2,\n", "    # Why\n    'c': 3,\n"],
        ["a.py", "def f(\n    a,\n@@):\n    pass\n", "    b=1,\n", "    c: int = 2,\n"],
        ["a.py", "def f(\n    *,\n    a,\n@@):\n    pass\n", "    b,\n", "    c,\n"],
        ["a.py", "def f(self):\n    \"\"\"Does.\n@@    \"\"\"\n", "    One.\n", "    Other.\n"],
        [
            "a.py",
            "def f(self):\n    self.a = 1\n@@",
            "    self.b = g(2)\n",
            "    self.c = self.a\n",
        ],
        ["a.py", "__all__ = [\n    'a',\n@@]\n", "    'b',\n", "    'c',\n"],
        ["a.py", "CASES = [\n    (1, 2),\n@@]\n", "    (2, 3),\n", "    (3, 4),\n"],
        ["a.py", "class A(Enum):\n    A = 1\n@@", "    B = 2\n", "    C = 3\n"],
        ["a.go", "package a\n\nvar t = []T{\n\t{1},\n@@}\n", "\t{2},\n", "\t{3},\n"],
        ["a.py", "h = {}\n@@", "h['a'] = A()\n", "h['b'] = B()\n"],
        ["a.js", "import a from 'a';\n@@", "import b from 'b';\n", "import { c } from 'c';\n"],
        ["a.js", "test('a', f);\n@@", "test('b', f);\n", "test('c', f);\n"],
        ["a.ts", "interface A {\n  a: 1;\n@@}\n", "  b: 2;\n", "  c(): void;\n"],
        ["a.ts", "class A {\n  a() {\n  }\n@@}\n", "  b() {\n  }\n", "  c() {\n  }\n"],
        ["a.go", "package a\n\ntype A struct {\n\ta int\n@@}\n", "\tb int\n", "\tc bool\n"],
        ["a.go", "package a\n\nimport (\n\t\"a\"\n@@)\n", "\t\"b\"\n", "\t\"c\"\n"],
        ["a.go", "package a\n@@", "\nfunc (a A) M() {\n}\n", "\nfunc (b B) M() {\n}\n"],
        [
            "a.rs",
            "#[test]\nfn a() {\n}\n@@",
            "\n#[test]\nfn b() {\n}\n",
            "\n#[test]\nfn c() {\n}\n",
        ],
        ["a.rs", "use a::A;\n@@", "use a::B;\n", "use a::{C, D};\n"],
        ["a.rs", "enum A {\n    A,\n@@}\n", "    /// Why.\n    B,\n", "    C(u8),\n"],
        ["A.java", "class A {\n  int a;\n@@}\n", "  int b;\n", "  void c() {\n  }\n"],
    ] {
        let expected = file.replace("@@", &[one, other].concat());
        assert_eq!(both(path, file, one, other), Some(expected), "{one:?}");
    }
}

#[test]
fn the_end_of_a_block_comes_before_what_follows_it() {
    let (file, function, statement) =
        ("def a():\n    x = 1\n@@", "def b():\n    pass\n", "    y = 2\n");
    assert_eq!(
        both("a.py", file, function, statement),
        Some(file.replace("@@", &[statement, function].concat()))
    );
}

#[test]
fn where_order_matters_or_a_name_repeats_they_conflict() {
    let body = "def f(x):\n    x = 1\n@@    return x\n";
    for [path, file, one, other] in [
        ["a.py", "def f(\n    a,\n@@):\n    pass\n", "    b,\n", "    c,\n"],
        ["a.py", "def f(\n    a,\n@@):\n    pass\nf(1, 2)\n", "    b=1,\n", "    c=2,\n"],
        ["a.py", "f(\n    1,\n@@)\n", "    2,\n", "    3,\n"],
        ["a.py", body, "    x += 1\n", "    x *= 2\n"],
        ["a.py", body, "    x = 2\n", "    y = x\n"],
        ["a.py", body, "    r = delete()\n", "    assert x\n"],
        ["a.py", body, "    a = x.pop()\n", "    b = len(x)\n"],
        ["a.py", body, "    a = next(x)\n", "    b = next(x)\n"],
        ["a.py", "class P:\n    x: int\n@@", "    y: int = 0\n", "    z: int\n"],
        ["a.py", body, "    start()\n", "    stop()\n"],
        ["a.py", body, "    if x:\n        return 0\n", "    y = 2\n"],
        ["a.py", "x = 1\n@@", "def a():\n    return 1\n", "def a():\n    return 2\n"],
        ["a.py", "x = 1\n@@", "from a import b\n", "from c import b\n"],
        ["a.py", "x = 1\n@@", "import re\n", "import re\n"],
        ["a.py", "T = {\n    'a': 1,\n@@}\n", "    'b': 2,\n", "    \"b\": 3,\n"],
        ["a.py", "x = (\n@@", "import a\n", "import b\n"],
        ["a.js", "function f(\n  a,\n@@) {}\n", "  b = 1,\n", "  c = 2,\n"],
        ["a.go", "package a\n\nconst (\n\tA = iota\n@@)\n", "\tB\n", "\tC\n"],
        ["a.ts", "enum A {\n  A,\n@@}\n", "  B,\n", "  C,\n"],
        ["a.rs", "#[test]\n@@fn a() {}\n", "fn b() {}\n", "fn c() {}\n"],
        ["a.py", "class A(Enum):\n    A = 1\n@@", "    B = 2\n", "    C = 2\n"],
        ["a.ts", "enum A {\n  A = 'a',\n@@}\n", "  B = 'b',\n", "  C = 'b',\n"],
        ["a.rs", "enum A {\n    A = 1,\n@@}\n", "    B = 2,\n", "    C = 2,\n"],
        ["a.py", "STEPS = [\n    load,\n@@]\n", "    check,\n", "    save,\n"],
        ["a.js", "run([\n  'git',\n@@]);\n", "  'push',\n", "  '--bare',\n"],
        ["a.js", "function f() {\n  g;\n@@}\n", "  function m() { 1 }\n", "  function m() { 2 }\n"],
        ["a.py", "T = dict([\n    ('a', 1),\n@@])\n", "    ('b', 2),\n", "    (\"b\", 3),\n"],
        ["a.js", "m = [\n  {v: 1},\n@@];\n", "  {v: 2, a},\n", "  {v: 2, b},\n"],
        ["a.py", body, "    h['k'] = 1\n", "    h[\"k\"] = 2\n"],
        ["a.py", body, "    n = len(d)\n", "    d['k'] = 1\n"],
        ["a.py", body, "    n = h.count\n", "    m = Reset(target=h)\n"],
        ["a.py", body, "    a = read_header()\n", "    b = read_body()\n"],
        ["a.py", body, "    self.left -= n\n", "    if n < 0:\n        raise E\n"],
        ["a.py", "class A(IntEnum):\n    A = auto()\n@@", "    B = auto()\n", "    C = auto()\n"],
        ["a.py", "@dataclass\nclass P:\n    x: int\n@@", "    y: int\n", "    z: int\n"],
        ["a.py", "@@x = 1\n", "import os\n", "from __future__ import annotations\n"],
        ["a.py", "@@x = 1\n", "import os\n", "#!/usr/bin/env python\n"],
        ["a.js", "@@x = 1;\n", "import a from 'a';\n", "'use client';\n"],
        ["a.js", "x = 1;\n@@", "export default 1;\n", "export default 2;\n"],
        ["a.js", "x = 1;\n@@", "const {a: y} = o;\n", "const {b: y} = o;\n"],
        ["a.rs", "mod a;\n@@", "mod b;\n", "pub mod b;\n"],
        ["a.rs", "enum A {\n    A = 0,\n@@}\n", "    B,\n", "    C,\n"],
        ["A.java", "enum A {\n  A(1),\n@@}\n", "  B(2),\n", "  C(2),\n"],
        ["a.go", "package a\n\ntype A struct {\n\ta int\n@@}\n", "\tb, c int\n", "\tc bool\n"],
        ["a.go", "package a\n\nfunc f() {\n\ta := 1\n@@}\n", "\tp := c.Port\n", "\tload(&c)\n"],
        ["a.go", "package a\n@@", "const X = 1\n", "import \"os\"\n"],
        ["a.go", "package a\n@@var s string\n", "//go:embed a.txt\n", "var t string\n"],
        ["a.c", "int a;\n@@", "int b;\n", "int c;\n"],
    ] {
        assert_eq!(both(path, file, one, other), None, "{one:?}");
    }
}
