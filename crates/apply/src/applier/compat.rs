//! The released names of methods that have been renamed.

use crate::{Applier, DesiredSet, Error, Step};

impl Applier {
    /// The released name of [`Self::dry_run`].
    #[deprecated = "use dry_run"]
    pub async fn rehearse(&self, set: &DesiredSet) -> Result<Vec<Step>, Error> {
        self.dry_run(set).await
    }

    /// The released name of [`Self::accept_plan`].
    #[deprecated = "use accept_plan"]
    pub fn expect(&mut self, set: &DesiredSet, plan: Vec<Step>) {
        self.accept_plan(set, plan);
    }
}
