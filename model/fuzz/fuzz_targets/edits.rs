//! An edit does what it says and no more. The input is `file|kind|first|second`, and then more
//! edits of three fields each.

#![no_main]

use merge::{Rewrite, compose, decode, only_adds};
use serde_json::Value;
use writefence::Edit;
use writefence_fuzz::{fields, is_json, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((path, fields)) = fields(input) else { return };
    let file = fields[0];
    let Some(edits) = fields[1..].chunks(3).map(edit).collect::<Option<Vec<_>>>() else { return };
    _ = only_adds(Some(file), &edits);
    let Ok(draft) = compose(path, Some(file), Some(file), Rewrite::Edits(&edits)) else { return };
    if draft.flaw.is_some() {
        return;
    }
    let (before, after) = (decode(file).unwrap(), decode(&draft.bytes).expect("still text"));
    if path == "a.json" && json(file).is_some() {
        assert!(is_json(after.as_bytes()), "{after:?}");
    }
    // Line ends and the BOM follow the file, so only text without them can be foretold.
    let is_plain = |text: &str| !text.contains(['\r', '\u{feff}']);
    match (&edits[..], json(file)) {
        ([Edit::Replace { old, new }], _) if is_plain(&format!("{before}{old}{new}")) => {
            assert_eq!(before.matches(old.as_str()).count(), 1);
            assert_eq!(after, before.replace(old, new));
        }
        ([Edit::Append(lines)], _) => {
            assert!(after.starts_with(&*before), "{before:?} {after:?}");
            assert!(!is_plain(&format!("{before}{lines}")) || after.contains(lines));
        }
        ([Edit::Set { pointer, value }], Some(old)) => {
            check_pointer(old, pointer, Some(value), &after)
        }
        ([Edit::Remove { pointer }], Some(old)) => check_pointer(old, pointer, None, &after),
        _ => {}
    }
});

fn edit(fields: &[&[u8]]) -> Option<Edit> {
    let [kind, first, second] = fields else { return None };
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).ok();
    Some(match kind.first()? % 4 {
        0 => Edit::Replace { old: text(first)?, new: text(second)? },
        1 => Edit::Append(text(first)?),
        2 => Edit::Set { pointer: text(first)?, value: json(second)? },
        _ => Edit::Remove { pointer: text(first)? },
    })
}

/// Makes the same change with serde_json, and compares.
fn check_pointer(mut document: Value, pointer: &str, value: Option<&Value>, edited: &str) {
    // Through text, as the edit went: a float need not come back to its last digit.
    let value = value.map(|value| json(value.to_string().as_bytes()).unwrap());
    if let Some((parent, step)) = pointer.rsplit_once('/') {
        let step = step.replace("~1", "/").replace("~0", "~");
        match (document.pointer_mut(parent).unwrap(), value) {
            (Value::Object(map), Some(value)) => _ = map.insert(step, value),
            (Value::Object(map), None) => _ = map.remove(&step).unwrap(),
            (Value::Array(items), Some(value)) if step == "-" => items.push(value),
            (Value::Array(items), Some(value)) => items[step.parse::<usize>().unwrap()] = value,
            (Value::Array(items), None) => _ = items.remove(step.parse().unwrap()),
            (parent, _) => panic!("{parent} has no members"),
        }
    } else {
        document = value.unwrap();
    }
    assert_eq!(json(edited.as_bytes()), Some(document), "{edited}");
}
