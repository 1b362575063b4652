//! Counters, in Prometheus's text format. Every label value is a word of ours, never a caller's.

use std::collections::BTreeMap;
use std::time::Duration;

use super::rejection;
use crate::http::{self, Rejection};

/// From a read to the longest wait, in seconds.
const BUCKETS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1., 5., 30., 240.];

#[derive(Default)]
pub struct Metrics {
    /// By tool, and by the reason if it was refused.
    calls: BTreeMap<(&'static str, Option<String>), u64>,
    latencies: BTreeMap<&'static str, Histogram>,
    rejections: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
struct Histogram {
    within: [u64; BUCKETS.len()],
    count: u64,
    seconds: f64,
}

pub fn outcome(reason: Option<&str>) -> &'static str {
    if reason.is_some() { "refused" } else { "ok" }
}

impl Metrics {
    pub fn count_call(&mut self, tool: &'static str, reason: Option<String>, took: Duration) {
        *self.calls.entry((tool, reason)).or_default() += 1;
        let (histogram, seconds) = (self.latencies.entry(tool).or_default(), took.as_secs_f64());
        for (count, bound) in histogram.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
        histogram.count += 1;
        histogram.seconds += seconds;
    }

    pub fn count_rejection(&mut self, rejection: Rejection) {
        *self.rejections.entry(rejection.cause).or_default() += 1;
    }

    pub fn exposition(&self, in_flight: usize, dropped_lines: u64) -> String {
        let calls = self.calls.iter().map(|((tool, reason), count)| {
            let (outcome, reason) = (outcome(reason.as_deref()), reason.as_deref().unwrap_or(""));
            format!(r#"{{tool="{tool}",outcome="{outcome}",reason="{reason}"}} {count}"#)
        });
        let latencies = self.latencies.iter().flat_map(|(tool, histogram)| histogram.samples(tool));
        let rejections = http::rejection::ALL.iter().chain(rejection::ALL).map(|rejection| {
            let cause = rejection.cause;
            format!(r#"{{cause="{cause}"}} {}"#, self.rejections.get(cause).unwrap_or(&0))
        });
        let (in_flight, dropped) = ([format!(" {in_flight}")], [format!(" {dropped_lines}")]);
        [
            family("calls_total", "counter", "Tool calls that have ended.", calls),
            family("call_seconds", "histogram", "How long tool calls took.", latencies),
            family("requests_in_flight", "gauge", "MCP requests under way.", in_flight),
            family("rejected_total", "counter", "Requests that were turned away.", rejections),
            family("log_dropped_total", "counter", "Log lines that found no reader.", dropped),
        ]
        .concat()
    }
}

impl Histogram {
    fn samples(&self, tool: &str) -> Vec<String> {
        let bounds = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
        let buckets = bounds.zip(self.within.iter().chain([&self.count]));
        buckets
            .map(|(bound, count)| format!(r#"_bucket{{tool="{tool}",le="{bound}"}} {count}"#))
            .chain([
                format!(r#"_sum{{tool="{tool}"}} {}"#, self.seconds),
                format!(r#"_count{{tool="{tool}"}} {}"#, self.count),
            ])
            .collect()
    }
}

/// Each sample is what follows the name on its line.
fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let name = format!("writefence_{name}");
    let samples: String = samples.into_iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
}
