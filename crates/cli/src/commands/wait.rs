//! `wait instance`.

use clap::Args;

use crate::instance::{Name, wait_until_ready};
use crate::target::Target;

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    instance: Name,
}

impl Wait {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        wait_until_ready(&target.open().await?, &self.instance.name).await
    }
}
