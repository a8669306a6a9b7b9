//! Renders Flux from a Rust program: `cargo run --example render -- DISTRIBUTION_DIR`.

use flux_operator_api::v1::FluxInstance;
use flux_operator_distribution::Distribution;
use flux_operator_manifest::yaml;
use flux_operator_render::v1::render;
use flux_operator_render::versions::NEWEST_KNOWN;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let spec = serde_json::json!({
        "distribution": {"version": "2.x", "registry": "ghcr.io/fluxcd"},
        "cluster": {"serviceNames": "Short"},
        "controllers": {"kustomize-controller": {"args": ["--concurrent=20"]}},
    });
    let mut instance = FluxInstance::new("flux", serde_json::from_value(spec)?);
    instance.metadata.namespace = Some("platform-flux".into());

    let distribution = Distribution::Folder(std::env::args_os().nth(1).ok_or("name a distribution folder")?.into());
    let release = distribution.select(&instance.spec.distribution.version.parse()?, NEWEST_KNOWN)?;
    let rendered = render(&instance, &release)?;
    rendered.warnings.iter().for_each(|warning| eprintln!("warning: {}", warning.message));
    print!("{}", yaml::print_all(&rendered.objects)?);
    Ok(())
}
