//! A saved profile as the viewer sees it.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::saving;
use crate::analysis::Summary;
use crate::feed::{Feed, Request, Status};
use crate::profile::Profile;

pub struct Saved(pub Profile);

impl Feed for Saved {
    fn read(&mut self) -> Result<Status> {
        Ok(Status::default())
    }

    fn summarise(&mut self, request: &Request) -> Result<Summary> {
        Ok(Summary::new(&self.0, &request.scope))
    }

    fn mark(&mut self) {}

    fn save(&mut self) -> Result<PathBuf> {
        saving::save_here(&self.0)
    }

    fn set_sampling(&mut self, _: bool) -> Result<()> {
        bail!("a saved profile cannot be sampled; run the program with `omptop run --sample`")
    }
}
