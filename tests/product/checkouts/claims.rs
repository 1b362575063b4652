//! Claims, and paths that lie in another worktree.

use serde_json::json;

use super::*;

#[test]
fn a_claim_on_a_shared_file_or_a_folder_above_it_holds_in_all_checkouts() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    for (claimed, file) in [("plan.md", "plan.md"), ("memory", "memory/a.md"), (".", "plan.md")] {
        ada.claim(claimed).ok().has("granted", json!([claimed]));
        bo.add(file, json!({ "append": "x" })).refused("other_holder");
        bo.add("src/own.txt", json!({ "append": "x" })).ok();
        ada.call("release", json!({ "paths": [claimed] })).ok().has("released", json!([claimed]));
    }
    ada.claim("src").ok();
    bo.claim("src").ok();
}

#[test]
fn a_holder_that_dies_in_one_checkout_frees_the_file_in_another() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    bo.claim("plan.md").ok();
    ada.status().says("bo");
    bo.kill();
    ada.claim("plan.md").ok();
}

#[test]
fn a_path_in_another_worktree_is_refused() {
    let [main, side] = two_checkouts();
    main.git("worktree add -q trees/inner").exits(0);
    let ada = main.agent("ada");
    for path in [side.path("src/own.txt"), "trees/inner/src/own.txt".into()] {
        ada.add(path.to_str().unwrap(), json!({ "append": "x" })).refused("invalid_path");
    }
    assert_eq!(main.text("src/own.txt"), "own\n");
    add_line(&main.at("project/trees/inner"));
    assert_eq!(plan_in(&side), LONGER);
}
