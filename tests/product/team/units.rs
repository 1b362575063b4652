//! Work units and their dependencies.

use super::*;

fn statuses(project: &Project, agent: &Agent) -> Value {
    each(&project.info(agent).ok()["work_units"], "status")
}

#[test]
fn a_unit_waits_for_its_dependencies() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.publish(&ada, &[unit("emit", &["lex", "parse"]), unit("parse", &["lex"])]).ok();
    for (next, unmet) in [("lex", json!(["lex", "parse"])), ("parse", json!(["parse"]))] {
        project.context(&bo, "w2").has("ready_units", json!([next]));
        project.claim(&ada, next, "w1").ok().has("status", "claimed");
        project.update(&ada, next, "in_progress").ok();
        project.claim(&bo, "emit", "w2").refused("dependency_pending").has("waits_for", unmet);
        project.update(&ada, next, "completed").ok();
    }
    project.claim(&bo, "emit", "w2").ok();
    project.context(&bo, "w2").has("dependencies", json!(["lex", "parse"]));
}

#[test]
fn cycles_and_unknown_dependencies_are_refused_whole() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let project = Project::of(&ada);
    let circle = [unit("free", &[]), unit("a", &["b"]), unit("b", &["a"])];
    project.publish(&ada, &circle).refused("dependency_cycle").has("unit_ids", json!(["a", "b"]));
    project.publish(&ada, &[unit("a", &["a"])]).refused("dependency_cycle");
    project.publish(&ada, &[unit("free", &[]), unit("a", &["typo"])]).refused("not_found");
    assert_eq!(statuses(&project, &ada), json!([]));
}

#[test]
fn one_of_those_who_race_claims_a_unit_and_the_others_are_told_who() {
    let workers = ["w1", "w2", "lead"];
    let (_scratch, agents) = team("sessions", workers);
    let project = Project::of(&agents[0]);
    project.publish(&agents[0], &[unit("lex", &[])]).ok();
    let mut answers = at_once(&agents, |who, agent| project.claim(agent, "lex", workers[who]));
    let winner = answers.iter().position(|answer| !answer.is_error).unwrap();
    answers.remove(winner);
    for answer in answers {
        answer.refused("wrong_state").has("claimed_by", workers[winner]).has("status", "claimed");
    }
}

#[test]
fn publishing_a_unit_again_does_not_free_it() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.claim(&ada, "lex", "w1").ok();
    project.publish(&bo, &[unit("lex", &[])]).ok();
    let changed = with(unit("lex", &[]), json!({ "priority": "high" }));
    project.publish(&bo, &[changed]).refused("invalid_argument");
    project.claim(&bo, "lex", "w2").refused("wrong_state");
    assert_eq!(statuses(&project, &bo), json!(["claimed"]));
}

#[test]
fn only_its_taker_reports_on_a_unit_and_completion_is_final() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.update(&ada, "lex", "completed").refused("lease_lost");
    (0..2).for_each(|_| _ = project.claim(&ada, "lex", "w1").ok());
    project.update(&bo, "lex", "completed").refused("lease_lost");
    let as_another = json!({ "unit_id": "lex", "status": "completed", "worker_id": "w2" });
    project.call(&ada, "update_work_status", as_another).refused("lease_lost");
    project.claim(&ada, "lex", "w2").refused("wrong_state");

    (0..2).for_each(|_| _ = project.update(&ada, "lex", "completed").ok());
    project.update(&ada, "lex", "in_progress").refused("wrong_state").has("status", "completed");
}

#[test]
fn a_blocked_unit_goes_on_with_its_worker_or_with_another() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.claim(&ada, "lex", "w1").ok();
    for status in ["blocked", "in_progress", "blocked"] {
        project.update(&ada, "lex", status).ok().has("status", status);
    }
    project.update(&bo, "lex", "completed").refused("lease_lost");
    project.claim(&bo, "lex", "w2").ok();
    project.update(&ada, "lex", "completed").refused("lease_lost");
}

#[test]
fn a_dead_workers_units_are_available_or_blocked_at_once() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[]), unit("parse", &[])]).ok();
    _ = ["lex", "parse"].map(|name| project.claim(&bo, name, "w2").ok());
    project.update(&bo, "parse", "in_progress").ok();
    let version = project.info(&ada)["version"].clone();
    bo.kill();
    let units = project.delta(&ada, "lead", &version)["updated_work_units"].clone();
    assert_eq!(each(&units, "status"), json!(["available", "blocked"]));
    _ = ["lex", "parse"].map(|name| project.claim(&ada, name, "w1").ok());
}

#[test]
fn a_second_report_never_drops_its_result_in_silence() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.claim(&ada, "lex", "w1").ok();
    let report = |status: &str, n: u64| {
        let report = json!({ "unit_id": "lex", "status": status, "result": { "n": n } });
        project.call(&ada, "update_work_status", report)
    };
    let result = || project.info(&ada)["work_units"][0]["result"]["n"].clone();
    report("blocked", 1).ok();
    report("blocked", 2).ok();
    assert_eq!(result(), 2);
    report("completed", 3).ok();
    report("completed", 3).ok();
    report("completed", 4).refused("wrong_state");
    assert_eq!(result(), 3);
}
