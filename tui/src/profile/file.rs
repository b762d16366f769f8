//! Saved profiles: a header with the format's version and a checksum, then the body that `encoding` defines.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use omptop_shared::printable;

use super::{Profile, codec, encoding, format_1};

/// The first byte keeps text tools away, and the last shows a change of line ends.
const MAGIC: [u8; 8] = *b"\x89OMPTOP\n";
const VERSION: u32 = 2;
/// The magic, the version, the body's length and the body's CRC-32, the numbers in little-endian order.
const HEADER_BYTES: usize = 8 + 4 + 8 + 4;

/// What saving does about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fails with an error for which `is_taken` holds.
    Keep,
    Replace,
}

/// Whether a save failed only because its name is taken.
pub fn is_taken(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
}

/// Whether a file begins like a saved profile.
pub fn is_profile(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

impl Profile {
    /// The bytes of a saved profile.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; HEADER_BYTES];
        codec::encode(encoding::SECTIONS, self, &mut bytes)?;
        seal(&mut bytes);
        Ok(bytes)
    }

    /// Reads one saved profile and nothing after it. Whatever the bytes, no use of the result can panic, and
    /// memory stays proportional to what was read.
    pub fn read(mut source: impl Read) -> Result<Profile> {
        let mut header = Vec::new();
        source.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
        ensure!(!header.is_empty(), "it is empty");
        ensure!(header.iter().zip(MAGIC).all(|(&byte, magic)| byte == magic), "it is not an omptop profile");
        ensure!(header.len() == HEADER_BYTES, "it is cut short; copy or save it again");
        let version = u32::from_le_bytes(header[8..12].try_into()?);
        let length = u64::from_le_bytes(header[12..20].try_into()?);
        let decode = match version {
            1 => format_1::decode,
            VERSION => |body: &[u8]| codec::decode(encoding::SECTIONS, body),
            _ => bail!(
                "it is in format {version} and this omptop reads up to {VERSION}; open it with a newer omptop"
            ),
        };
        let mut body = Vec::new();
        source.take(length).read_to_end(&mut body)?;
        ensure!(
            body.len() as u64 == length,
            "it is cut short, at {} of {length} bytes; copy or save it again",
            body.len()
        );
        ensure!(crc32fast::hash(&body).to_le_bytes() == header[20..], "it is damaged: its checksum is wrong");
        let profile = decode(&body).context("it is damaged")?;
        profile.check().context("it is damaged")?;
        Ok(profile)
    }

    pub fn load(path: &Path) -> Result<Profile> {
        let loaded = File::open(path).map_err(Into::into).and_then(Profile::read);
        loaded.with_context(|| format!("cannot open the profile {}", printable(&path.to_string_lossy())))
    }

    /// Afterwards `path` holds either the whole profile or what it held before, even after a crash.
    pub fn save(&self, path: &Path, existing: Existing) -> Result<()> {
        let saved = self.to_bytes().and_then(|bytes| write_atomically(&bytes, path, existing));
        saved.with_context(|| format!("cannot save the profile as {}", printable(&path.to_string_lossy())))
    }
}

/// Fills in the header for the body that follows it.
pub(super) fn seal(bytes: &mut [u8]) {
    let (header, body) = bytes.split_at_mut(HEADER_BYTES);
    header[..8].copy_from_slice(&MAGIC);
    header[8..12].copy_from_slice(&VERSION.to_le_bytes());
    header[12..20].copy_from_slice(&(body.len() as u64).to_le_bytes());
    header[20..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
}

pub fn write_atomically(bytes: &[u8], path: &Path, existing: Existing) -> Result<()> {
    // A rename would put the profile in the place of a device such as /dev/null.
    let replaceable = existing == Existing::Keep || fs::metadata(path).map_or(true, |found| found.is_file());
    ensure!(replaceable, "it is not a plain file");
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut draft = tempfile::Builder::new()
        .prefix(".omptop-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    let kept = match existing {
        Existing::Keep => draft.persist_noclobber(path),
        Existing::Replace => draft.persist(path),
    };
    kept.map(drop).map_err(|failure| failure.error.into())
}
