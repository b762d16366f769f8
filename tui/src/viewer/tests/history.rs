//! The history of a row, over more readings than it keeps apart.

use super::model::{model, work};
use crate::analysis::Summary;
use crate::feed::Request;
use crate::history::RowHistory;
use crate::profile::Kind;

#[test]
fn merged_intervals_keep_their_place_and_their_mean() {
    let (mut profile, mut history) = (model(1, 2), RowHistory::default());
    for second in 0..=1000 {
        let name = if second <= 250 || second > 500 && second % 2 == 0 { "radiation" } else { "clouds" };
        work(&mut profile, Kind::Parallel, name, 1000);
        history.record(&Summary::brief(&profile), &Request::default());
    }
    let summary = Summary::brief(&profile);
    let row = summary.rows.iter().find(|row| row.place.name == "radiation").unwrap();
    let percents: Vec<_> =
        history.sample(row, 4).iter().map(|point| (100.0 * point.unwrap().time).round()).collect();
    assert_eq!(percents, [100.0, 0.0, 50.0, 50.0]);
    assert_eq!(history.span_ns(), Some((6_000_000_000, 1_006_000_000_000)));
}
