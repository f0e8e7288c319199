//! Plots of requests, rejections and wake latency over time.

use maud::{Markup, html};
use wakeline_api::{Object, Traffic, TrafficPoint};

use super::{count, millis, time};

const HEIGHT: f64 = 100.0;
/// A bar that is not zero is at least this high, so that it can be seen.
const LEAST_HEIGHT: f64 = 1.5;

type Series = (&'static str, fn(&TrafficPoint) -> f64);

struct Plot {
    title: &'static str,
    tone: &'static str,
    /// The second series is never more than the first, and is drawn over it.
    series: [Series; 2],
    headline: fn(&TrafficPoint) -> f64,
    format: fn(f64) -> String,
}

fn requests(point: &TrafficPoint) -> f64 {
    point.accepted() + point.duplicate() + point.handshake() + point.ignored() + rejections(point)
}

fn rejections(point: &TrafficPoint) -> f64 {
    point.rejected() + point.adapter_failed()
}

const PLOTS: [Plot; 3] = [
    Plot {
        title: "Requests",
        tone: "good",
        series: [("in all", requests), ("accepted", TrafficPoint::accepted)],
        headline: requests,
        format: count,
    },
    Plot {
        title: "Rejections",
        tone: "bad",
        series: [("in all", rejections), ("by the sender's fault", TrafficPoint::rejected)],
        headline: rejections,
        format: count,
    },
    Plot {
        title: "Wake latency",
        tone: "busy",
        series: [("p99", TrafficPoint::wake_p99_ms), ("median", TrafficPoint::wake_p50_ms)],
        headline: TrafficPoint::wake_p50_ms,
        format: |value| if value > 0.0 { millis(value) } else { "–".into() },
    },
];

pub(crate) fn traffic(traffic: &Traffic) -> Markup {
    html! { @if traffic.has(Traffic::POINTS) { div.plots { @for plot in &PLOTS { (plot.draw(traffic)) } } } }
}

impl Plot {
    fn draw(&self, traffic: &Traffic) -> Markup {
        let (points, total) = (traffic.points(), traffic.total());
        let peak = points.iter().copied().map(self.series[0].1).fold(0.0, f64::max);
        let reading =
            |point: &TrafficPoint, (name, of): Series| format!("{} {name}", (self.format)(of(point)));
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
                    aria-label={ (self.title) " in each " (traffic.step()) } {
                    @for (index, point) in points.iter().enumerate() {
                        g {
                            title { (readings(point)) }
                            rect.slot x=(index) width="1" height=(HEIGHT) {}
                            (bar("back", index, self.series[0].1(point) / peak))
                            (bar("front", index, self.series[1].1(point) / peak))
                        }
                    }
                }
                p.axis {
                    (time(total.at()))
                    @if peak > 0.0 { span { "peak " ((self.format)(peak)) } }
                    span { "now" }
                }
            }
        }
    }
}

fn bar(class: &str, index: usize, share: f64) -> Markup {
    let height = (share * HEIGHT).round().max(LEAST_HEIGHT);
    html! {
        @if share > 0.0 {
            rect.(class) x={ (index) ".12" } y=(HEIGHT - height) width="0.76" height=(height) {}
        }
    }
}
