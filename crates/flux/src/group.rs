//! Flux's API groups.

/// The group of GitRepository and the other sources.
pub const SOURCE: &str = "source.toolkit.fluxcd.io";
/// The group of ArtifactGenerator.
pub const SOURCE_EXTENSIONS: &str = "source.extensions.fluxcd.io";
/// The group of Kustomization.
pub const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";
/// The group of HelmRelease.
pub const HELM: &str = "helm.toolkit.fluxcd.io";
/// The group of Alert, Provider and Receiver.
pub const NOTIFICATION: &str = "notification.toolkit.fluxcd.io";
/// The group of the image automation kinds.
pub const IMAGE: &str = "image.toolkit.fluxcd.io";
/// The group of Helmfile, which is not Flux's own but reads Flux's sources.
pub const HELMFILE: &str = "flux.maibornwolff.de";
