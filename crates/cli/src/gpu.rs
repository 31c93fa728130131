//! What `bench` and `inspect` say about a model on the GPU.

use std::io::{self, Write};

use serde_json::{Value, json};
use tensorite::GpuUsage;

use crate::terminal::{line, table};

pub fn summary(GpuUsage { adapter, share, dispatches, submissions, .. }: &GpuUsage) -> String {
    let percent = 100.0 * share;
    format!("GPU: {adapter}; {percent:.1}% of the multiply-adds; dispatches: {dispatches}; submissions: {submissions}")
}

pub fn add_json(object: &mut Value, usage: &GpuUsage) {
    let op = |(index, op, reason): &(usize, String, String)| json!({"index": index, "op": op, "reason": reason});
    object["adapter"] = json!(usage.adapter);
    object["gpu_share"] = json!(usage.share);
    object["gpu_dispatches"] = json!(usage.dispatches);
    object["gpu_submissions"] = json!(usage.submissions);
    object["cpu_ops"] = usage.cpu_ops.iter().map(op).collect();
}

/// The summary, and a row for each kind of op and reason to stay on the CPU.
pub fn print(out: &mut dyn Write, usage: &GpuUsage) -> io::Result<()> {
    line(out, summary(usage))?;
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    usage.cpu_ops.iter().for_each(|(_, op, reason)| *counts.entry((op, reason)).or_default() += 1);
    line(out, if counts.is_empty() { "on the CPU: no op" } else { "on the CPU:" })?;
    let row = |((op, reason), count): ((&String, &String), usize)| vec![count.to_string(), op.clone(), reason.clone()];
    table(out, 2, "><<", &counts.into_iter().map(row).collect::<Vec<_>>())
}
