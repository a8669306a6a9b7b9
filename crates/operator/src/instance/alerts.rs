//! Where events go for Flux's alerts.

use flux_operator_api::v1::{Component, FluxInstance, UnknownFields};
use flux_operator_manifest::Object;

use super::state::Stored;
use crate::options::Notifications;

/// The address of the notification-controller that a spec asks for.
pub fn address_of(instance: &FluxInstance) -> Option<String> {
    instance.spec.has(Component::Notification).then(|| flux_operator_render::v1::events_address(instance))
}

/// The applied render decides, so that a spec which is invalid or held is still reported.
pub fn address(notifications: &Notifications, stored: Option<&Stored>, instance: &Object) -> Option<String> {
    match (notifications, stored) {
        (Notifications::To(address), _) => Some(address.clone()),
        (Notifications::Off, _) => None,
        (Notifications::Derived, Some(stored)) => stored.events_address(),
        (Notifications::Derived, None) => address_of(&FluxInstance::read(instance, UnknownFields::Ignore).ok()?),
    }
}
