//! The figures that have a Python counterpart, as pairs of bars.

use super::figure::{Figure, PYTHON, SDK};

const WIDTH: usize = 760;
const HEADER: usize = 48;
const ROW: usize = 54;
const BARS_AT: usize = 300;
const LONGEST_BAR: f64 = 340.0;
const OURS: &str = "#0b6bcb";
const THEIRS: &str = "#aab2bd";

/// Each pair has its own linear scale. The background is opaque, so that it reads on a dark page.
pub(super) fn draw(figures: &[Figure]) -> String {
    let pairs = figures.iter().filter_map(|figure| match figure.baseline {
        // Shorter is better for every bar, so a rate has none.
        Some((PYTHON | SDK, theirs)) if !figure.name.starts_with("Calls") => Some((figure, theirs)),
        _ => None,
    });
    let rows: Vec<_> = pairs
        .enumerate()
        .map(|(n, (figure, theirs))| row(figure, theirs, HEADER + n * ROW))
        .collect();
    let height = HEADER + rows.len() * ROW + 4;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>band-mcp beside Band's SDK and its Python server</title>
<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>
<g transform="translate({BARS_AT} 16)">
<rect width="14" height="14" fill="{OURS}"/><text x="20" y="12">band-mcp</text>
<rect x="110" width="14" height="14" fill="{THEIRS}"/><text x="130" y="12">Band's SDK, or its Python server</text>
</g>
{}
</svg>
"##,
        rows.join("\n")
    )
}

fn row(figure: &Figure, theirs: f64, top: usize) -> String {
    let bar = |value: f64, y: usize, colour| {
        let length = (LONGEST_BAR * value / figure.value.max(theirs)).max(1.0);
        format!(
            r#"<rect y="{y}" width="{length:.1}" height="16" fill="{colour}"/><text x="{:.1}" y="{}">{}</text>"#,
            length + 6.0,
            y + 13,
            figure.show(value),
        )
    };
    format!(
        r#"<g transform="translate({BARS_AT} {top})">
<text x="-12" y="22" text-anchor="end" font-weight="600">{}</text>
{}
{}
</g>"#,
        figure.name,
        bar(figure.value, 0, OURS),
        bar(theirs, 19, THEIRS),
    )
}
