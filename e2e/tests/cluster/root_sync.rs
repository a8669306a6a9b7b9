//! Flux deletes nothing of value because of what the operator did.
//!
//! Each scenario runs against a stand-in for Flux, and against the real controllers where they are given.

mod config_maps;
mod fleet;
mod in_git;
mod moves;
mod random;

macro_rules! scenarios {
    ($($module:ident::$name:ident,)*) => {
        mod stand_in {
            $(#[test]
            fn $name() {
                super::$module::$name(super::fleet::Fleet::with_stand_in());
            })*
        }

        mod real_controllers {
            $(#[test]
            #[ignore = "needs FLUX_CONTROLLERS_DIR"]
            fn $name() {
                super::$module::$name(super::fleet::Fleet::with_real_controllers());
            })*
        }
    };
}

scenarios! {
    moves::another_clusters_folder_prunes_nothing_until_accepted,
    moves::a_child_that_the_move_changes_prunes_nothing_critical,
    moves::a_move_that_only_changes_variables_is_seen,
    moves::a_move_that_cannot_be_guarded_does_not_begin,
    moves::a_harmless_move_prunes_unaided,
    moves::deleting_a_root_by_hand_loses_nothing,
    moves::a_source_that_others_use_stays,
    config_maps::an_emptied_config_map_neither_moves_nor_weakens_the_root,
    config_maps::a_replaced_or_unread_config_map_never_shows_on_the_root,
    in_git::a_root_that_never_fetches_is_given_up,
    in_git::pruning_the_instance_does_not_uninstall_flux,
    in_git::deleting_the_plain_manifests_leaves_flux,
    random::edits_and_kills_never_lose_the_volume_claim,
}
