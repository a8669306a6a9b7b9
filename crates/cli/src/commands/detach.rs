//! `detach instance`. The operator's chart runs it after it is uninstalled.

use flux_operator_controller::deletion::detach;

use crate::instance::Name;
use crate::target::Target;
use crate::terminal;

pub async fn run(Name { name }: Name, target: &Target) -> anyhow::Result<()> {
    let session = target.open().await?;
    let step = async || {
        let Some(instance) = session.find_instance(&name).await? else { return Ok(None) };
        Ok(detach(&session.cluster, &instance, terminal::warning).await.unwrap_or_else(|failure| Some(failure.message)))
    };
    session.wait(step).await?;
    terminal::done("Detached: no instance is left with the operator's finalizer");
    Ok(())
}
