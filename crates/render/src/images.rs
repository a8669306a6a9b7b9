//! The controllers' images: the user's registry, the release's tags, and digests where known.

use flux_operator_api::FieldError;
use flux_operator_api::v1::{Component, ComponentImage, word};
use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::{self, items, items_mut, text};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Minor, Object, parse_version};
use serde_json::Value;

use crate::workload::Image;
use crate::{Context, Warning, WarningKind};

/// The name that Flux's own manifests give a controller's image.
fn stock_repository(component: &str) -> String {
    format!("fluxcd/{component}")
}

/// Chooses the images for the controllers of one release. `stock` has their Deployments, unpatched.
pub(crate) fn choose(
    context: Context<'_>,
    components: &[Component],
    stock: &[&Object],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<ComponentImage>, FieldError> {
    let mut list = digest_list(context);
    let listed = list.as_ref().map(|list| items(&list["images"])).unwrap_or_default();
    let mut images: Vec<ComponentImage> =
        components.iter().map(|component| choose_one(context, *component, stock, listed)).collect::<Result<_, _>>()?;
    if context.spec.distribution.pin_digests == Some(false) {
        images.iter_mut().for_each(|image| image.digest.clear());
        list = Err("pinDigests is false".into());
    }
    let unpinned: Vec<&str> =
        images.iter().filter(|image| image.digest.is_empty()).map(|image| image.name.as_str()).collect();
    if !unpinned.is_empty() {
        let cause = list.err().unwrap_or_else(|| format!("the distribution has no digest for {}", some_of(unpinned)));
        let message = format!("spec.distribution: images are named by tag alone, because {cause}");
        let warning = Warning { kind: WarningKind::ImagesNotPinned, message };
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    Ok(images)
}

/// The release's digest list for the instance's variant, or why there is none.
fn digest_list(context: Context<'_>) -> Result<Value, String> {
    let Context { spec, release, .. } = context;
    let variant =
        spec.distribution.variant().map(word).ok_or("the registry is not a known one and no variant is set")?;
    let list = format!("{variant} digests for Flux {}", release.version);
    let text = release.image_lists.get(&variant).ok_or_else(|| format!("the distribution has no {list}"))?;
    let documents = yaml::parse(text, Dialect::Kustomize).map_err(|error| format!("the {list} are broken: {error}"))?;
    Ok(documents.into_iter().next().unwrap_or_default())
}

fn choose_one(
    context: Context<'_>,
    component: Component,
    stock: &[&Object],
    listed: &[Value],
) -> Result<ComponentImage, FieldError> {
    let name = component.name();
    let stock = stock.iter().map(|object| Image::of(object)).find(|image| image.repository == stock_repository(&name));
    let stock =
        stock.ok_or_else(|| context.broken(&name, &format!("has no Deployment of {}", stock_repository(&name))))?;
    // An image of another minor would not fit these manifests.
    let minor = |tag: &str| parse_version(tag).as_ref().map(Minor::from);
    let fits = |entry: &&Value| {
        minor(text(&entry["newTag"])).is_none_or(|listed| minor(stock.tag).is_none_or(|own| own == listed))
    };
    let entry = listed
        .iter()
        .filter(fits)
        .find(|entry| Image::parse(text(&entry["name"])).name() == name)
        .unwrap_or(&Value::Null);
    Ok(ComponentImage {
        repository: format!("{}/{name}", context.spec.distribution.registry()),
        tag: entry["newTag"].as_str().unwrap_or(stock.tag).to_owned(),
        digest: text(&entry["digest"]).to_owned(),
        name,
    })
}

/// Replaces the stock images. One that a patch has pointed elsewhere stays.
pub(crate) fn set(object: &mut Object, images: &[ComponentImage]) {
    for list in ["/spec/template/spec/containers", "/spec/template/spec/initContainers"] {
        for container in items_mut(object, list) {
            let repository = Image::parse(text(&container["image"])).repository;
            if let Some(image) = images.iter().find(|image| stock_repository(&image.name) == repository) {
                tree::set(container, &[], "image", image.reference());
            }
        }
    }
}
