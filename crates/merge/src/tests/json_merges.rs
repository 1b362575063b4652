use super::*;
use crate::JSON_DEPTH;

#[test]
fn different_keys_merge_on_one_line() {
    let cases = [
        [r#"{"a":1,"b":2}"#, r#"{"a":3,"b":2}"#, r#"{"a":1,"b":4}"#, r#"{"a":3,"b":4}"#],
        [
            r#"{"a": 1}"#,
            r#"{"a": 1, "b": 2}"#,
            r#"{"a": 1, "c": 3}"#,
            r#"{"a": 1, "b": 2, "c": 3}"#,
        ],
        [r#"{"a":{}}"#, r#"{"a":{"x":1}}"#, r#"{"a":{"y":2}}"#, r#"{"a":{"x":1,"y":2}}"#],
        [r#"{"a":1,"b":2}"#, r#"{"b":2}"#, r#"{"a":1}"#, "{}"],
        [r#"{"a":1,"b":2}"#, r#"{"a":1,"b":3}"#, r#"{"b":2,"a":1}"#, r#"{"b":3,"a":1}"#],
        ["", r#"{"a":1}"#, r#"{"b":2}"#, r#"{"a":1,"b":2}"#],
    ];
    assert_merges("a.json", &cases);
    assert_merges(".babelrc", &cases);
}

#[test]
fn array_items_merge_by_id_or_place() {
    assert_merges(
        "a.json",
        &[
            [
                r#"[{"id":1,"n":0},{"id":2,"n":0}]"#,
                r#"[{"id":2,"n":0},{"id":1,"n":0}]"#,
                r#"[{"id":1,"n":5},{"id":2,"n":0},{"id":3}]"#,
                r#"[{"id":2,"n":0},{"id":1,"n":5},{"id":3}]"#,
            ],
            ["[1, 2]", "[1, 2, 3]", "[1, 2, 4]", "[1, 2, 3, 4]"],
            ["[1, 2, 3]", "[2, 3]", "[1, 2, 9]", "[2, 9]"],
            ["[1]", "[]", "[1, 2]", "[2]"],
            [
                r#"[{"a":1,"b":1}]"#,
                r#"[{"a":2,"b":1}]"#,
                r#"[{"a":1,"b":2}]"#,
                r#"[{"a":2,"b":2}]"#,
            ],
        ],
    );
}

#[test]
fn layout_and_comments_survive() {
    assert_merges(
        "a.jsonc",
        &[
            [
                "{\n\t\"a\": 1 // one\n}\n",
                "{\n\t\"a\": 1, // one\n\t\"b\": 2 // two\n}\n",
                "// top\n{\n\t\"a\": 1, // One\n\t/* c */ \"c\": 3\n}\n",
                "// top\n{\n\t\"a\": 1, // One\n\t\"b\": 2, // two\n\t/* c */ \"c\": 3\n}\n",
            ],
            [
                r#"{"a":1,"b":[1]}"#,
                "{\n  \"a\": 1,\n  \"b\": [ 1 ]\n}\n",
                r#"{"a":2}"#,
                "{\n  \"a\": 2\n}\n",
            ],
            [
                "{\n// a\n// b\n\"k\": 1\n}",
                "{\n// A\n// b\n\"k\": 1\n}",
                "{\n// a\n// B\n\"k\": 1\n}",
                "{\n// A\n// B\n\"k\": 1\n}",
            ],
        ],
    );
}

#[test]
fn the_same_value_twice_conflicts() {
    assert_conflicts(
        "a.jsonc",
        &[
            [r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":3}"#],
            [r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":2,"m":1}"#],
            [r#"{"n":1}"#, "{}", r#"{"n":2}"#],
            [r#"{"n":1}"#, "{}", r#"{"m":1}"#],
            ["{\n\"a\":1\n}", "{\n\"n\":1,\n\"a\":1\n}", "{\n\"a\":1,\n\"n\":2\n}"],
            ["[1]", "[1,2]", "[0,1,2]"],
            ["[1,2]", "[1,8,2]", "[1,9,2]"],
            ["[]", r#"[{"id":1,"n":1}]"#, r#"[{"id":1,"n":2}]"#],
            [r#"[{"id":1,"n":1}]"#, "[]", r#"[{"id":1,"n":2}]"#],
        ],
    );
}

#[test]
fn comments_and_order_are_never_dropped_silently() {
    assert_conflicts(
        "a.jsonc",
        &[
            ["{\n\"a\":1\n}", "{\n\"a\":1 // x\n}", "{\n\"a\":1 // y\n}"],
            ["{\n\"a\":1\n}", "{\n\"a\":1 // x\n}", "{\n}"],
            ["[\n1,\n2\n]", "[\n1, // x\n2\n]", "[\n2\n]"],
            [r#"{"a":1,"b":2,"c":3}"#, r#"{"b":2,"a":1,"c":3}"#, r#"{"a":1,"c":3,"b":2}"#],
        ],
    );
}

#[test]
fn breaking_json_is_a_flaw() {
    let place = |path, file: &str, text| {
        let flaw = on_current(path, file.as_bytes(), Rewrite::Text(text)).unwrap().flaw;
        flaw.map(|flaw| (flaw.line, flaw.column))
    };
    assert_eq!(place("a.json", "{}", "{\n\"é\": x}"), Some((2, 6)));
    assert_eq!(place("a.json", "{}", "[1,]"), Some((1, 3)));
    assert_eq!(place("a.json", "{}", "{} // c"), Some((1, 4)));
    assert_eq!(place("a.json", "{}", ""), Some((1, 1)));
    assert_eq!(place("a.json", "{} // c", "[1,] // d"), None);
    assert_eq!(place("a.jsonc", "{}", "[1,] // d"), None);
    assert_eq!(place("a.json", "{", "{{"), None);
    assert_eq!(place("a.txt", "{}", "{"), None);
}

#[test]
fn nesting_is_limited() {
    let nested = |depth, core| ["[".repeat(depth), core, "]".repeat(depth)].concat();
    let [base, a, b, both] = ["1,2", "3,2", "1,4", "3,4"].map(|s| nested(JSON_DEPTH, s.into()));
    assert_merges("a.json", &[[&base, &a, &b, &both]]);
    for depth in [JSON_DEPTH + 1, 100_000] {
        let deep = nested(depth, String::new());
        assert_eq!(on_current("a.json", b"{}", Rewrite::Text(&deep)), Err(Problem::TooDeep));
        assert_eq!(edited("a.json", &deep, &[set("/-", 1)]), Err(Problem::TooDeep));
    }
    let pointer = "/0".repeat(JSON_DEPTH);
    assert_eq!(edited("a.json", &base, &[set(&pointer, vec![1])]), Err(Problem::TooDeep));
}

#[test]
fn the_members_of_nested_containers_count_together() {
    let keys = String::from_iter((0..61_000).map(|it| format!("\"{it}\":0,")));
    let nested = |[a, b]: [u8; 2]| format!(r#"{{{keys}"in":{{{keys}"a":{a},"b":{b}}}}}"#);
    let [base, current, proposed] = [[0, 0], [1, 0], [0, 1]].map(nested);
    assert!(merged("a.json", &base, &current, &proposed).is_none());
}
