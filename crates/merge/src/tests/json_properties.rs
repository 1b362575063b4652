use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::*;
use crate::json::{leaves, parse};
use crate::{diff, undoes};

fn document() -> impl Strategy<Value = Value> {
    let object = |inner| btree_map("[a-e]", inner, 0..4).prop_map(Value::from_iter);
    let value = (0..1000).prop_map(Value::from).prop_recursive(
        3,
        16,
        4,
        move |inner| prop_oneof![3 => object(inner), 1 => vec(0..1000, 0..3).prop_map(Value::from)],
    );
    object(value.boxed())
}

/// Every place where a side could set a value: those that exist, and a new one in each container.
fn pointers(value: &Value, at: String, side: &str, all: &mut Vec<String>) {
    match value {
        Value::Object(map) => {
            all.push(format!("{at}/{side}"));
            for (key, inner) in map {
                all.push(format!("{at}/{key}"));
                pointers(inner, format!("{at}/{key}"), side, all);
            }
        }
        Value::Array(_) => all.push(format!("{at}/-")),
        _ => {}
    }
}

fn pick(value: &Value, side: &str, (index, removes): (Index, bool)) -> (String, Edit) {
    let mut all = Vec::new();
    pointers(value, String::new(), side, &mut all);
    let pointer = index.get(&all).clone();
    let removes = removes && value.pointer(&pointer).is_some();
    let edit = if removes { remove(&pointer) } else { set(&pointer, side) };
    (pointer, edit)
}

/// What an edit means, on plain data.
fn carry_out(value: &mut Value, pointer: &str, edit: &Edit) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (value.pointer_mut(parent).unwrap(), edit) {
        (Value::Array(items), Edit::Set { value, .. }) => items.push(value.clone()),
        (parent, Edit::Set { value, .. }) => parent[key] = value.clone(),
        (parent, _) => drop(parent.as_object_mut().unwrap().remove(key)),
    }
}

/// Compact, indented, or indented with a comment on every line.
fn laid_out(value: &Value, style: u8) -> String {
    match style {
        0 => value.to_string(),
        1 => format!("{value:#}\n"),
        _ => format!("{value:#}\n").replace('\n', " // note\n"),
    }
}

const PIECES: &str =
    r#"(\{|\}|\[|\]|,|:|"a"|"a":|"\\u00e9"|"é|\\|1|-|0|\.|e|null| |\n|//|/\*|\*/){0,10}"#;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn merged_json_parses_and_holds_both_changes(
        mut value in document(),
        style in 0..3u8,
        picks in any::<[(Index, bool); 2]>(),
    ) {
        let base = laid_out(&value, style);
        let ((a, first), (b, second)) = (pick(&value, "x", picks[0]), pick(&value, "y", picks[1]));
        let current = edited("a.json", &base, std::slice::from_ref(&first)).unwrap();
        let proposed = edited("a.json", &base, std::slice::from_ref(&second)).unwrap();
        let result = merged("a.json", &base, &current, &proposed);
        let both_append = a == b && a.ends_with('-');
        if (a.starts_with(&b) || b.starts_with(&a)) && !both_append {
            prop_assert_eq!(result, None);
        } else {
            carry_out(&mut value, &a, &first);
            carry_out(&mut value, &b, &second);
            let data = result.unwrap().replace(" // note", "");
            prop_assert_eq!(serde_json::from_str::<Value>(&data).unwrap(), value);
        }
    }

    #[test]
    fn comments_anywhere_break_no_edit_or_merge(
        trivia in vec("( |\n|/\\*c\\*/|//c\n){0,2}", 21),
        picks in [0..7usize, 0..7usize],
    ) {
        let tokens = r#"{ "a" : 1 , "b" : [ 1 , 2 ] , "c" : { } , }"#.split(' ');
        let base: String = tokens.zip(&trivia).flat_map(|(token, after)| [token, after]).collect();
        let edit = |pick: usize| match ["/a", "/b/1", "/c", "/b/0", "/b/-", "/c/x", "/d"][pick] {
            pointer if pick < 3 => remove(pointer),
            pointer => set(pointer, json!([7])),
        };
        let [current, proposed] = picks.map(|pick| edited("a.json", &base, &[edit(pick)]).unwrap());
        if let Some(result) = merged("a.json", &base, &current, &proposed) {
            let together = edited("a.json", &base, &picks.map(edit)).unwrap();
            prop_assert_eq!(leaves(&result).unwrap(), leaves(&together).unwrap());
            let [base, current, proposed, result] =
                [base, current, proposed, result].map(|text| text.matches('/').count());
            prop_assert!(result + base >= current + proposed);
        }
    }

    #[test]
    fn the_strict_grammar_is_that_of_serde_json(text in PIECES) {
        let strict = parse(&text).is_ok_and(|document| !document.is_relaxed());
        prop_assert_eq!(strict, serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
    }

    #[test]
    fn no_text_causes_a_panic(texts in [PIECES, PIECES, PIECES]) {
        let texts = texts.map(|text| format!("[{text}]"));
        let [a, b, c] = texts.each_ref().map(|text| text.as_bytes());
        let edits = [remove("/0"), set("/-", json!({"a": []}))];
        for rewrite in [Rewrite::Bytes(c), Rewrite::Edits(&edits)] {
            drop(compose("a.json", Some(a), Some(b), rewrite));
        }
        undoes(a, b, b, c, false);
        diff(Some(a), Some(b), 100);
    }
}
