//! Reading objects of any kind, with their events.

use anyhow::{anyhow, ensure};
use flux_operator_api::{DEFAULT_NAMESPACE, GROUP};
use flux_operator_cluster::{Cluster, Error, Resource, Selector};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::{self, text};
use flux_operator_operations::mask;
use serde_json::{Value, json};

use crate::answer::{Answer, CAP};
use crate::arguments::Arguments;

const PAGE: usize = 50;
const MAX_EVENTS: usize = 10;

pub async fn run(cluster: &Cluster, arguments: &Arguments) -> anyhow::Result<Answer> {
    let ((group, version), kind) = (arguments.group_and_version(), arguments.text("kind"));
    let resource = cluster.resource(group, version, kind).await.map_err(|error| match error {
        Error::NotServed(_) => anyhow!("{error}; check apiVersion and kind with get_kubernetes_api_versions"),
        other => other.into(),
    })?;
    let is_namespaced = cluster.is_namespaced(&resource).await?;
    let (namespace, name) = (if is_namespaced { arguments.text("namespace") } else { "" }, arguments.text("name"));
    let mut selector = if name.is_empty() { Selector::default() } else { Selector::name(name) };
    selector.labels = arguments.selector();

    // One object is read by name, because the caller may have no right to list.
    let is_one = !name.is_empty() && selector.labels.is_empty() && !(is_namespaced && namespace.is_empty());
    let (mut objects, has_more) = if is_one {
        (Vec::from_iter(cluster.collection(resource, namespace).get(name).await?), false)
    } else {
        list(cluster, resource, namespace, &selector, arguments.limit().unwrap_or(usize::MAX)).await?
    };
    if objects.is_empty() {
        return Ok(Answer::default().note(Some(format!("No {kind} matches."))));
    }
    let (trouble, count) = (add_events(cluster, &mut objects).await, objects.len());
    let advice = "Narrow the call with name, namespace or selector.";
    let answer = Answer::documents(objects.into_iter().map(|object| object.0).collect(), advice)?.note(trouble);
    let more = (has_more && !answer.is_cut()).then(|| format!("Cut at {count} objects: more match. {advice}"));
    Ok(answer.note(more))
}

/// The FluxInstance and the FluxReport.
pub async fn instance(cluster: &Cluster, namespace: Option<&str>) -> anyhow::Result<Answer> {
    let (mut documents, mut notes) = (Vec::new(), Vec::new());
    for kind in ["FluxReport", "FluxInstance"] {
        let Some(resource) = cluster.any_version(GROUP, kind).await? else { continue };
        let all = Selector::default();
        let mut found = cluster.collection(resource.clone(), namespace.unwrap_or_default()).list(&all).await;
        if namespace.is_none() && found.as_ref().is_err_and(|error| error.has_code(403)) {
            found = cluster.collection(resource, DEFAULT_NAMESPACE).list(&all).await;
        }
        match found {
            Ok(mut objects) => {
                notes.extend(objects.is_empty().then(|| format!("There is no {kind}.")));
                notes.extend(add_events(cluster, &mut objects).await);
                documents.extend(objects.into_iter().map(|object| object.0));
            }
            Err(error) if error.has_code(403) => notes.push(format!("{error}.")),
            Err(error) => return Err(error.into()),
        }
    }
    ensure!(!documents.is_empty() || !notes.is_empty(), "the operator's CRDs are not installed in this cluster");
    ensure!(!documents.is_empty(), notes.join(" "));
    Ok(Answer::documents(documents, "Read the rest with get_kubernetes_resources.")?.note(notes))
}

/// Reads no more than an answer can hold. Also says whether more objects match.
async fn list(
    cluster: &Cluster,
    resource: Resource,
    namespace: &str,
    selector: &Selector,
    limit: usize,
) -> Result<(Vec<Object>, bool), Error> {
    let collection = cluster.collection(resource, namespace);
    let (mut objects, mut size, mut from) = (Vec::new(), 0, None);
    loop {
        let page = collection.page(selector, PAGE.min(limit.saturating_add(1)), from.as_deref()).await?;
        for mut object in page.items {
            if objects.len() == limit || size > CAP {
                return Ok((objects, true));
            }
            // What a mask removes must not count towards the size.
            mask::object(&mut object);
            size += object.to_string().len();
            objects.push(object);
        }
        from = page.next;
        if from.is_none() {
            return Ok((objects, false));
        }
    }
}

/// Gives objects of one kind their latest events, oldest first. If those cannot be read, it says why.
async fn add_events(cluster: &Cluster, objects: &mut [Object]) -> Option<String> {
    let first = objects.first()?;
    let shares_namespace = objects.iter().all(|object| object.namespace() == first.namespace());
    let namespace = if shares_namespace { first.namespace() } else { "" };
    let mut fields = format!("involvedObject.kind={}", first.kind());
    if objects.len() == 1 && !first.name().contains([',', '=', '\\']) {
        fields += &format!(",involvedObject.name={}", first.name());
    }
    let events = cluster.collection(Resource::new("v1", "Event", "events"), namespace);
    let keep = |event: Object| {
        if let Some(object) = objects.iter_mut().find(|object| is_about(&event, object)) {
            let own = tree::list_at(object, &[], "events");
            own.push(summary(&event));
            own.sort_by(|a, b| text(&a["lastSeen"]).cmp(text(&b["lastSeen"])));
            own.drain(..own.len().saturating_sub(MAX_EVENTS));
        }
    };
    let error = events.each(&Selector { fields, ..Selector::default() }, keep).await.err()?;
    Some(format!("Events are left out: {error}"))
}

/// The UID is not compared, because a kubelet's events about its node have none that is real.
fn is_about(event: &Object, object: &Object) -> bool {
    let about = &event["involvedObject"];
    let group = text(&about["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
    (group, text(&about["namespace"]), text(&about["name"])) == (object.group(), object.namespace(), object.name())
}

fn summary(event: &Object) -> Value {
    let series = &event["series"];
    let times = [
        &series["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    json!({
        "type": event["type"],
        "reason": event["reason"],
        "message": event["message"],
        "count": series["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1),
        "lastSeen": times.into_iter().find_map(Value::as_str),
    })
}
