//! The comparisons with peers, as bars in SVG.

use std::fmt::{self, Display, Formatter};

use super::{Report, markdown::cell};
use crate::{
    cases::{Case, Scenario, Subject},
    figures::Metric,
};

const PANELS: [(&str, Scenario, Metric); 3] = [
    ("Webhooks acknowledged a second (more is better)", Scenario::Ingest, Metric::EventsPerSecond),
    ("Work run to its end a second (more is better)", Scenario::Runs, Metric::CompletedPerSecond),
    ("Median wake latency in ms (less is better)", Scenario::Wake, Metric::P50Ms),
];
const SUBJECTS: [Subject; 3] = [Subject::Wakeline, Subject::Restate, Subject::Webhook];

const WIDTH: f64 = 640.0;
const LINE: f64 = 24.0;
const BARS_START: f64 = 140.0;
const LONGEST_BAR: f64 = 430.0;

pub struct Plot<'a>(pub &'a Report);

impl Plot<'_> {
    fn bars(&self, scenario: Scenario, metric: Metric) -> Vec<(Case, f64)> {
        let cases = SUBJECTS.into_iter().map(|subject| Case::new(subject, scenario));
        cases.filter_map(|case| Some((case, super::figure(&self.0.results, case, metric)?))).collect()
    }
}

impl Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (mut shapes, mut y) = (Vec::new(), 0.0);
        for (title, scenario, metric) in PANELS {
            let bars = self.bars(scenario, metric);
            let Some(most) = bars.iter().map(|&(_, value)| value).reduce(f64::max) else { continue };
            y += 1.5 * LINE;
            shapes.push(format!(r#"<text x="16" y="{y}" font-weight="bold">{title}</text>"#));
            for (case, value) in bars {
                y += LINE;
                let length = (LONGEST_BAR * value / most).round();
                let colour = if case.subject == Subject::Wakeline { "teal" } else { "silver" };
                shapes.extend([
                    format!(r#"<text x="16" y="{y}">{case}</text>"#),
                    format!(r#"<path d="M{BARS_START} {y}m0 -13h{length}v16h-{length}z" fill="{colour}"/>"#),
                    format!(
                        r#"<text x="{}" dx="8" y="{y}">{}</text>"#,
                        BARS_START + length,
                        cell(metric, value)
                    ),
                ]);
            }
        }
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}""#, y + LINE)?;
        writeln!(f, r#"  font-family="sans-serif" font-size="14">"#)?;
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(f, "{}\n</svg>", shapes.join("\n"))
    }
}
