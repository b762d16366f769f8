//! The history of a row, over more readings than it keeps apart.

use super::model::{model, work};
use crate::analysis::Summary;
use crate::profile::Kind;
use crate::viewer::app::History;
use crate::viewer::poller::ViewData;

#[test]
fn merged_intervals_keep_their_place_and_their_mean() {
    let (mut profile, mut history) = (model(1, 2), History::default());
    for second in 0..=1000 {
        let name = if second <= 250 || second > 500 && second % 2 == 0 { "radiation" } else { "clouds" };
        work(&mut profile, Kind::Parallel, name, 1000);
        history.record(&ViewData { summary: Summary::brief(&profile), ..ViewData::default() });
    }
    let summary = Summary::brief(&profile);
    let row = summary.rows.iter().find(|row| row.place.name == "radiation").unwrap();
    let percents: Vec<_> =
        history.sample(row, 4).iter().map(|point| (100.0 * point.unwrap().time).round()).collect();
    assert_eq!(percents, [100.0, 0.0, 50.0, 50.0]);
    assert_eq!(history.span_ns(), Some((6_000_000_000, 1_006_000_000_000)));
}
