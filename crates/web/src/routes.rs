//! From a path to its page. Only the one POST changes anything.

use std::collections::HashMap;

use axum::response::{IntoResponse, Redirect, Response};
use flux_operator_diagnosis::is_reconciled;
use flux_operator_manifest::names::is_dns_label;

use crate::actions::{self, identify};
use crate::app::Visit;
use crate::auth::login::own_path;
use crate::hub::Topic;
use crate::pages::{home, lists, logs, notice, object, workload};
use crate::refusal::Refusal;
use crate::stream;

pub type Parameters = HashMap<String, String>;

/// `is_live` if the page's script has sent the request.
pub async fn route(
    visit: &Visit,
    is_post: bool,
    path: &str,
    parameters: &Parameters,
    is_live: bool,
) -> Result<Response, Refusal> {
    let (parts, get) = (Vec::from_iter(path.split('/').filter(|part| !part.is_empty())), |key| {
        parameters.get(key).map_or("", String::as_str)
    });
    let page = match (is_post, &parts[..]) {
        (true, ["action"]) => {
            let done =
                actions::perform(visit, get("verb"), &identify(get("kind"), get("namespace"), get("name"))?).await?;
            return Ok(if is_live {
                done.into_response()
            } else {
                Redirect::to(&own_path(get("back"), visit.config.prefix())).into_response()
            });
        }
        (false, ["stream"]) => {
            let mut topics = vec![Topic::Flux];
            if let Some(login) = &visit.viewer.login {
                topics.extend(
                    [("workloads", Topic::Workloads), ("events", Topic::Events)]
                        .into_iter()
                        .filter(|(key, _)| !get(key).is_empty())
                        .map(|(_, topic)| topic),
                );
                if is_dns_label(get("pods"))
                    && login.may("list", &flux_operator_cluster::Resource::pods(), get("pods"), "").await?
                {
                    topics.push(Topic::Pods(get("pods").into()));
                }
            }
            return stream::open(visit.clone(), topics);
        }
        (false, ["logged-out"] | ["oauth2", ..]) | (true, ["logout"]) => {
            return Ok(Redirect::to(&visit.link("/")).into_response());
        }
        (false, []) => home::page(visit).await?,
        (false, ["resources"]) => lists::resources(visit, parameters).await?,
        (false, ["workloads"]) => lists::workloads(visit, parameters).await?,
        (false, ["events"]) => lists::events(visit, parameters).await?,
        (false, ["favorites"]) => lists::favorites(visit, get("of")).await?,
        (false, ["user", "profile"]) => notice::profile(visit),
        (false, [section @ ("resource" | "workload" | "logs"), kind, namespace, name]) => {
            match (*section, identify(kind, namespace, name)?) {
                ("resource", id) if is_reconciled(&id) => object::page(visit, &id).await?,
                ("workload", id) if !is_reconciled(&id) && id.kind != "Pod" => workload::page(visit, &id).await?,
                ("logs", id) if id.kind == "Pod" => {
                    logs::page(visit, &id, get("container"), !get("previous").is_empty()).await?
                }
                _ => return Err(Refusal::not_found("That kind has no such page.")),
            }
        }
        _ => return Err(Refusal::not_found("There is no page at this address.")),
    };
    Ok(page.into_response(visit))
}
