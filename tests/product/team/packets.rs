//! `handoff` and `resume`, and the claims that move with a packet.

use super::*;

fn leave(agent: &Agent, more: Value) -> Answer {
    agent.call("handoff", with(json!({ "summary": "half done", "state": { "step": 2 } }), more))
}

fn resume(agent: &Agent, id: u64) -> Answer {
    agent.call("resume", json!({ "id": id }))
}

fn holders(agent: &Agent) -> Value {
    each(&agent.status()["claims"], "held_by")
}

#[test]
fn one_of_those_who_race_resumes_and_gets_the_claims() {
    let names = ["bo", "cy", "di", "ed"];
    let (scratch, takers) = team("files,state", names);
    let ada = join(&scratch, "files,state", "ada");
    for round in 0..5 {
        let path = format!("{round}.md");
        let base = ada.create(&path, "one\n").ok().view();
        ada.claim(&path).ok();
        let id = id_of(leave(&ada, json!({ "paths": [path] })));
        takers[0].claim(&path).refused("other_holder");
        ada.commit(&path, &base, "late\n").refused("handed_off");

        let answers = at_once(&takers, |_, taker| resume(taker, id));
        let winner = answers.iter().position(|answer| !answer.is_error).unwrap();
        for (who, answer) in answers.into_iter().enumerate() {
            _ = match who == winner {
                true => answer.has("state", json!({ "step": 2 })).has("claimed", json!([path])),
                false => answer.refused("wrong_state").says(names[winner]),
            };
        }
        assert_eq!(holders(&ada), json!([names[winner]]));
        assert!(ada.commit(&path, &base, "late\n").is_error);
        takers[winner].rewrite(&path, "two\n");
        takers[winner].call("release", json!({})).ok();
    }
}

#[test]
fn the_paths_stay_reserved_after_the_giver_exits() {
    let (_scratch, [ada, bo]) = team("files,state", ["ada", "bo"]);
    ada.claim("src").ok();
    let id = id_of(leave(&ada, json!({ "paths": ["src"] })));
    ada.kill();
    bo.claim("src/a.rs").refused("other_holder");
    resume(&bo, id).ok().has("claimed", json!(["src"])).has("notices", Value::Null);
    assert_eq!(holders(&bo), json!(["bo"]));
}

#[test]
fn the_taker_may_ask_again_even_after_a_restart() {
    let (scratch, [ada, bo]) = team("files,state", ["ada", "bo"]);
    ada.claim("a.md").ok();
    let id = id_of(leave(&ada, json!({ "paths": ["a.md"] })));
    bo.call("resume", json!({})).ok().has("id", id).has("repeat", false).has("from", "ada");
    resume(&bo, id).ok().has("repeat", true).has("claimed", json!(["a.md"]));
    bo.kill();

    let bo = join(&scratch, "state", "bo");
    let again = bo.call("resume", json!({})).ok();
    again.has("repeat", true).has("summary", "half done").has("claimed", json!(["a.md"]));
    resume(&ada, id).refused("wrong_state");
    ada.call("resume", json!({})).refused("not_found");
}

#[test]
fn an_addressed_packet_waits_for_its_successor() {
    let (scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    let [for_cy, first, second] =
        [json!({ "to": "cy" }), json!({}), json!({})].map(|to| id_of(leave(&ada, to)));
    resume(&bo, for_cy).refused("not_allowed");
    bo.call("resume", json!({})).has("id", first);
    bo.call("resume", json!({})).has("id", second).has("resumed_before", json!([first]));
    join(&scratch, "state", "cy").call("resume", json!({})).has("id", for_cy);
}

#[test]
fn the_giver_can_take_its_own_packet_back() {
    let (_scratch, [ada]) = team("files,state", ["ada"]);
    ada.claim("a.md").ok();
    let id = id_of(leave(&ada, json!({ "paths": ["a.md"] })));
    resume(&ada, id).ok().has("claimed", json!(["a.md"]));
    ada.rewrite("a.md", "mine again\n");
}

#[test]
fn only_paths_that_are_the_givers_or_free_can_be_handed_off() {
    let (_scratch, [ada, bo]) = team("files,state", ["ada", "bo"]);
    bo.claim("b.md").ok();
    leave(&ada, json!({ "paths": ["a.md", "b.md"] })).refused("other_holder");
    bo.call("resume", json!({})).refused("not_found");
    assert_eq!(holders(&ada), json!(["bo"]));
    resume(&bo, id_of(leave(&ada, json!({ "paths": ["a.md"] })))).has("claimed", json!(["a.md"]));
}

#[test]
fn asking_again_does_not_claim_what_the_taker_has_released() {
    let (_scratch, [ada, bo]) = team("files,state", ["ada", "bo"]);
    let id = id_of(leave(&ada, json!({ "paths": ["a.md", "b.md"] })));
    resume(&bo, id).ok();
    bo.call("release", json!({ "paths": ["a.md"] })).ok();
    for again in [bo.call("resume", json!({})), resume(&bo, id)] {
        again.has("claimed", json!(["b.md"])).has("not_claimed", json!(["a.md"]));
    }
    assert_eq!(each(&ada.status()["claims"], "path"), json!(["b.md"]));
}

#[test]
fn a_path_inside_another_moves_with_it() {
    let (_scratch, [ada, bo]) = team("files,state", ["ada", "bo"]);
    let id = id_of(leave(&ada, json!({ "paths": ["src/a.rs", "src"] })));
    resume(&bo, id).ok().has("not_claimed", json!([]));
}

#[test]
fn a_second_packet_cannot_take_the_paths_of_the_first() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    let id = id_of(leave(&ada, json!({ "paths": ["a.md"], "to": "*" })));
    leave(&ada, json!({ "paths": ["a.md"] })).refused("handed_off").says(&format!("#{id}"));
    resume(&bo, id).ok().has("claimed", json!(["a.md"]));
}

#[test]
fn the_giver_takes_back_a_packet_to_a_misspelt_name() {
    let (_scratch, [ada]) = team("files,state", ["ada"]);
    let id = id_of(leave(&ada, json!({ "paths": ["a.md"], "to": "bob" })));
    ada.call("resume", json!({})).refused("not_found");
    resume(&ada, id).ok().has("claimed", json!(["a.md"]));
    resume(&ada, id).ok().has("repeat", true);
}
