//! Traffic, rejections and wake latency, over time.

use maud::{Markup, html};
use serde_json::Value;

use super::{count, millis, time};
use crate::console::record::Record;

const HEIGHT: f64 = 100.0;
/// So that a bar that is not zero can be seen.
const LEAST_HEIGHT: f64 = 1.5;

type Series = (&'static str, fn(&Value) -> f64);

struct Plot {
    title: &'static str,
    tone: &'static str,
    /// The second is never more than the first, and is drawn over it.
    series: [Series; 2],
    headline: fn(&Value) -> f64,
    format: fn(f64) -> String,
}

fn requests(point: &Value) -> f64 {
    let harmless = ["accepted", "duplicate", "handshake", "ignored"].map(|outcome| point.number(outcome));
    harmless.iter().sum::<f64>() + refusals(point)
}

fn refusals(point: &Value) -> f64 {
    point.number("rejected") + point.number("adapter_failed")
}

fn median_wake(point: &Value) -> f64 {
    point.number("wake_p50_ms")
}

const PLOTS: [Plot; 3] = [
    Plot {
        title: "Requests",
        tone: "good",
        series: [("in all", requests), ("accepted", |point| point.number("accepted"))],
        headline: requests,
        format: count,
    },
    Plot {
        title: "Rejections",
        tone: "bad",
        series: [("in all", refusals), ("by the sender's fault", |point| point.number("rejected"))],
        headline: refusals,
        format: count,
    },
    Plot {
        title: "Wake latency",
        tone: "busy",
        series: [("p99", |point| point.number("wake_p99_ms")), ("median", median_wake)],
        headline: median_wake,
        format: |value| if value > 0.0 { millis(value) } else { "–".into() },
    },
];

pub(crate) fn traffic(traffic: &Value) -> Markup {
    html! { @if traffic.has("points") { div.plots { @for plot in &PLOTS { (plot.draw(traffic)) } } } }
}

impl Plot {
    fn draw(&self, traffic: &Value) -> Markup {
        let (points, total) = (traffic.list("points"), traffic.at("total"));
        let peak = points.iter().map(self.series[0].1).fold(0.0, f64::max);
        let reading = |point: &Value, (name, of): Series| format!("{} {name}", (self.format)(of(point)));
        let readings = |point| self.series.map(|series| reading(point, series)).join(", ");
        html! {
            section.card.plot.(self.tone) data-region=(self.title) aria-label=(self.title) {
                h2 { (self.title) }
                p.figure { ((self.format)((self.headline)(total))) }
                p.legend {
                    span.front { (reading(total, self.series[1])) }
                    span.back { (reading(total, self.series[0])) }
                }
                svg viewBox={ "0 0 " (points.len()) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                    aria-label={ (self.title) " in each " (traffic.text("step")) } {
                    @for (place, point) in points.iter().enumerate() {
                        g {
                            title { (readings(point)) }
                            rect.slot x=(place) width="1" height=(HEIGHT) {}
                            (bar("back", place, self.series[0].1(point) / peak))
                            (bar("front", place, self.series[1].1(point) / peak))
                        }
                    }
                }
                p.axis {
                    (time(total.text("at")))
                    @if peak > 0.0 { span { "peak " ((self.format)(peak)) } }
                    span { "now" }
                }
            }
        }
    }
}

fn bar(class: &str, place: usize, share: f64) -> Markup {
    let height = (share * HEIGHT).round().max(LEAST_HEIGHT);
    html! {
        @if share > 0.0 {
            rect.(class) x={ (place) ".12" } y=(HEIGHT - height) width="0.76" height=(height) {}
        }
    }
}
