//! Tests that need root. `tests/run.sh --cluster` runs them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use omptop_shared::discovery::segments_in;

use crate::support::Lab;

#[test]
#[ignore = "needs tests/run.sh --cluster"]
fn another_users_segment_is_not_trusted() {
    let lab = Lab::new();
    let [own, anothers] = ["omptop-1-a", "omptop-2-b"].map(|name| lab.path(name));
    for path in [&own, &anothers] {
        fs::write(path, b"").unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
    }
    chown(anothers, Some(65534), None).unwrap();
    assert_eq!(segments_in(&lab.path("")), [own]);
}
