//! Each layer's relative error, as an SVG picture.

use super::verdict::{Verdict, figure};
use crate::terminal::{plain, short};

/// The plot's edges, within a picture of 900 by 400.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 880.0;
const TOP: f64 = 64.0;
const BOTTOM: f64 = 350.0;

/// Names from a file stay text.
fn escaped(text: &str) -> String {
    let markup = plain(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    markup.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub fn svg(verdict: &Verdict, title: &str) -> String {
    let errors: Vec<_> = verdict.rows.iter().map(|row| row.difference.relative()).collect();
    let powers =
        || errors.iter().chain([&verdict.tolerance]).filter(|error| error.is_normal()).map(|error| error.log10());
    let highest = powers().fold(-12.0, f64::max).min(12.0).floor() + 1.0;
    let lowest = powers().fold(highest - 2.0, f64::min).floor().max(highest - 12.0);
    // Zero lies on the lower edge, and infinity on the upper.
    let y = |error: f64| BOTTOM - (BOTTOM - TOP) * ((error.log10() - lowest) / (highest - lowest)).clamp(0.0, 1.0);
    let x = |at: usize| LEFT + (RIGHT - LEFT) * (at as f64 + 0.5) / errors.len() as f64;
    let text = |x: f64, y: f64, style: &str, words: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" {style}>{}</text>"#, escaped(words))
    };
    let rule = |y: f64, style: &str| format!(r#"<path d="M{LEFT} {y:.1}H{RIGHT}" {style}/>"#);

    let summary = verdict.first.map_or(format!("No layer passes the tolerance of {}.", verdict.tolerance), |first| {
        format!("With a tolerance of {}, it first grows at {}.", verdict.tolerance, verdict.rows[first].place())
    });
    let mut parts = vec![
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 400" font-family="sans-serif" font-size="13" fill="#222">"##.into(),
        r#"<rect width="900" height="400" fill="white"/>"#.into(),
        text(LEFT, 24.0, r#"font-size="16" font-weight="bold""#, title),
        text(LEFT, 44.0, "", &format!("Relative error of each layer. {summary}")),
        text(LEFT.midpoint(RIGHT), 390.0, r#"text-anchor="middle""#, "op, in running order"),
    ];
    for power in lowest as i32..=highest as i32 {
        let level = y(10f64.powi(power));
        let label = if (-3..=3).contains(&power) { 10f64.powi(power).to_string() } else { format!("1e{power}") };
        let has_less = power == lowest as i32 && errors.iter().any(|error| error.log10() < lowest);
        let label = if has_less { format!("≤ {label}") } else { label };
        parts
            .extend([rule(level, r##"stroke="#ddd""##), text(LEFT - 8.0, level + 4.0, r#"text-anchor="end""#, &label)]);
    }
    for (at, row) in verdict.rows.iter().enumerate().step_by(errors.len().div_ceil(16)) {
        parts.push(text(
            x(at),
            BOTTOM + 20.0,
            r#"text-anchor="middle""#,
            &row.layer.op.map_or("input".into(), |op| op.to_string()),
        ));
    }
    parts.push(rule(y(verdict.tolerance), r##"stroke="#c0392b" stroke-dasharray="5 4""##));
    let points: Vec<_> =
        errors.iter().enumerate().map(|(at, &error)| format!("{:.1},{:.1}", x(at), y(error))).collect();
    parts.push(format!(r##"<polyline points="{}" fill="none" stroke="#0072b2"/>"##, points.join(" ")));
    for (at, (row, &error)) in verdict.rows.iter().zip(&errors).enumerate() {
        let (radius, colour) = if verdict.first == Some(at) { (6, "#c0392b") } else { (3, "#0072b2") };
        let tip = escaped(&format!("{}: {}: {}", row.place(), short(&row.layer.name), figure(error)));
        parts.push(format!(
            r#"<circle cx="{:.1}" cy="{:.1}" r="{radius}" fill="{colour}"><title>{tip}</title></circle>"#,
            x(at),
            y(error)
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}
