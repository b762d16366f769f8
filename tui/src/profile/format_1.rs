//! Reads the body of format 1, which has the same tuples as today's sections, in one fixed order.

use anyhow::Result;
use omptop_shared::snapshot::State;

use super::Profile;
use super::codec::Decoder;
use super::encoding::{read_cells, read_process, read_row, read_spots};

pub(super) fn decode(body: &[u8]) -> Result<Profile> {
    let mut body = Decoder(body);
    let (dropped, warnings) = body.take()?;
    let mut processes = body.list(read_process)?;
    let rows = body.list(|body| {
        let mut row = read_row(body)?;
        read_cells(body, &mut row)?;
        read_spots(body, &mut row)?;
        Ok(row)
    })?;
    body.end()?;
    // The format has no time of ending. This one is right unless the program paused or reset its recording.
    for process in processes.iter_mut().filter(|process| process.state != State::Running) {
        process.ended_unix_ns = Some(process.identity.started_unix_ns.saturating_add(process.age_ns));
    }
    Ok(Profile { processes, rows, dropped, warnings })
}
