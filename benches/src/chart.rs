//! The ratios of a report as an SVG bar chart, on a logarithmic axis whose bars start at parity.

use crate::report::{Report, times};

const WIDTH: f64 = 900.0;
const PLOT_LEFT: f64 = 400.0;
const PLOT_WIDTH: f64 = 440.0;
const PLOT_TOP: f64 = 60.0;
const ROW_HEIGHT: f64 = 22.0;
const AHEAD: &str = "#2a7ab0";
const BEHIND: &str = "#c4502d";

pub fn draw(report: &Report) -> String {
    let rows: Vec<(&str, f64)> = report.rows.iter().filter_map(|row| Some((row.name.as_str(), row.ratio?))).collect();
    let decades = rows.iter().map(|(_, ratio)| ratio.log10());
    let (first, last) = (decades.clone().fold(0.0, f64::min).floor(), decades.fold(1.0, f64::max).ceil());
    let x = |decade: f64| (PLOT_LEFT + PLOT_WIDTH * (decade - first) / (last - first)).round();
    let bottom = PLOT_TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 12.0;
    let text = |x: f64, y: f64, anchor: &str, content: &str| {
        let content = content.replace('&', "&amp;").replace('<', "&lt;");
        format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>"#)
    };

    let best = if report.servers.len() > 2 { "the better of " } else { "" };
    let title = format!("{} against {best}{}", report.servers[0], report.servers[1..].join(" and "));
    let mut elements = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">"#),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        r##"<g font-family="sans-serif" font-size="13" fill="#222">"##.to_owned(),
        format!(r#"<g font-weight="bold">{}</g>"#, text(WIDTH / 2.0, 24.0, "middle", &title)),
    ];
    for decade in first as i32..=last as i32 {
        let (x, stroke) = (x(decade.into()), if decade == 0 { "#222" } else { "#ddd" });
        elements.push(format!(r#"<path d="M{x} {PLOT_TOP}V{bottom}" stroke="{stroke}"/>"#));
        elements.push(text(x, PLOT_TOP - 8.0, "middle", &format!("{}x", 10f64.powi(decade))));
    }
    for (row, (name, ratio)) in rows.into_iter().enumerate() {
        let (y, parity, end) = (PLOT_TOP + ROW_HEIGHT * (row as f64 + 0.5), x(0.0), x(ratio.log10()));
        let stroke = if ratio >= 1.0 { AHEAD } else { BEHIND };
        elements.push(format!(r#"<path d="M{parity} {y}H{end}" stroke="{stroke}" stroke-width="14"/>"#));
        elements.push(text(PLOT_LEFT - 10.0, y + 4.0, "end", name));
        elements.push(text(end.max(parity) + 6.0, y + 4.0, "start", &times(ratio)));
    }
    elements.join("\n") + "\n</g>\n</svg>\n"
}
