//! A merge keeps both sides, and merged JSON parses. The input is `base|current|proposed`.

#![no_main]

use merge::{Rewrite, compose, decode, diff, merge_forward, undoes};
use serde_json::Value;
use writefence_fuzz::{fields, is_json, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((path, fields)) = fields(input) else { return };
    let [base, current, proposed] = fields[..] else { return };
    // Random texts seldom start alike, so the third is also tried as an append to the first.
    for found in [proposed, &[base, proposed].concat()] {
        if let Some(merged) = merge_forward(path, base, found, current) {
            keeps_plain_lines(path, [base, current, found, &merged]);
        }
    }
    _ = compose(path, Some(base), Some(current), Rewrite::Bytes(proposed));

    let (Some(old), Some(ours), Some(theirs)) = (decode(base), decode(current), decode(proposed))
    else {
        return;
    };
    assert!(diff(Some(base), Some(current), 200).is_none_or(|diff| diff.chars().count() <= 200));
    _ = undoes(base, current, current, proposed, false);
    let Ok(draft) = compose(path, Some(base), Some(current), Rewrite::Text(&theirs)) else {
        return;
    };
    let sides = [base, current, proposed];
    if let (true, [Some(base), Some(ours), Some(theirs)]) = (path == "a.json", sides.map(json)) {
        assert!(draft.flaw.is_none() && is_json(&draft.bytes));
        keeps_values([Some(&base), Some(&ours), Some(&theirs), json(&draft.bytes).as_ref()]);
    }
    if draft.flaw.is_none() {
        let merged = decode(&draft.bytes).expect("still text");
        keeps_plain_lines(path, [&old, &ours, &theirs, &merged].map(|text| text.as_bytes()));
    }
});

/// Anything else may be JSON, which is merged by structure, or have a style that is converted.
fn keeps_plain_lines(path: &str, [base, ours, theirs, merged]: [&[u8]; 4]) {
    let is_plain = |text: &&str| !text.contains(['\r', '\u{feff}']);
    let sides = [base, ours, theirs].map(|side| str::from_utf8(side).ok().filter(is_plain));
    let [Some(base), Some(ours), Some(theirs)] = sides else { return };
    if path == "a.md" || (path == "a.rs" && !ours.contains(['{', '['])) {
        keeps_lines([base, ours, theirs, str::from_utf8(merged).expect("still UTF-8")]);
    }
}

/// Each line is added and removed as often as the two sides together did.
fn keeps_lines(texts: [&str; 4]) {
    for line in texts.into_iter().flat_map(str::lines) {
        let [base, ours, theirs, merged] =
            texts.map(|text| text.lines().filter(|other| *other == line).count());
        assert_eq!(merged + base, ours + theirs, "{line:?} in {texts:?}");
    }
}

/// What only one side changed is as that side left it.
fn keeps_values(values: [Option<&Value>; 4]) {
    let [base, ours, theirs, merged] = values;
    if ours == base {
        assert_eq!(merged, theirs);
    } else if theirs == base {
        assert_eq!(merged, ours);
    } else if let [Some(Value::Object(ours)), Some(Value::Object(theirs))] = [ours, theirs] {
        let old = base.and_then(Value::as_object).into_iter().flatten();
        for (key, _) in old.chain(ours).chain(theirs) {
            keeps_values(values.map(|value| value?.get(key)));
        }
    }
}
