//! `wait instance`.

use crate::instance::{Missing, Name, wait_until_ready};
use crate::target::Target;

pub async fn run(instance: Name, target: &Target) -> anyhow::Result<()> {
    wait_until_ready(&target.open().await?, &instance.name, Missing::IsAwaited).await
}
