//! The commands of ControlPlane's CLI that this one does not have. Each says why, and what to use.

use std::ffi::OsString;

use clap::Args;

pub const LICENCES: &str = "distro keygen, sign, verify, revoke, encrypt and decrypt are left out, because they serve ControlPlane's commercial licences and deliveries; use ControlPlane's CLI for those, or cosign and sops for your own files";
pub const SKILLS: &str = "skills is left out, because it manages AI agents' prompts and not Flux; keep ControlPlane's CLI for it, which needs no cluster for that";
pub const PATCH: &str = "patch instance is left out, because it fetches unreleased controllers' CRDs from GitHub; use distribution import and a canary shard to try a release";
pub const DEBUG: &str = "debug web cookie is left out, because it decodes the session cookie of ControlPlane's web UI, which this operator does not set; use ControlPlane's CLI for such a cookie";

/// Takes any arguments, `--help` too, so that the reason is all that is said.
#[derive(Args)]
#[command(hide = true, disable_help_flag = true)]
pub struct LeftOut {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    rest: Vec<OsString>,
}
