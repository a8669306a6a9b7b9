//! The releases that a published image holds.

use super::*;

/// A folder stands in for Flux's repository and its release files.
#[test]
fn the_latest_patch_of_each_minor_is_downloaded_or_none_is_named() {
    let desk = Desk::new();
    let git = |arguments: &str| {
        let mut git = process::command("git", desk.0.path());
        git.current_dir(desk.0.path()).args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        process::run(git.args(arguments.split(' ')))
    };
    git("init flux2");
    git("-C flux2 commit --allow-empty --message=first");
    for tag in ["v0.41.2", "v2.1.2", "v2.9.6", "v2.9.10", "v2.10.0", "v2.10.1", "v2.11.0-rc.1"] {
        git(&format!("-C flux2 tag {tag}"));
        std::fs::create_dir_all(desk.path(&format!("flux2/releases/download/{tag}"))).unwrap();
        std::fs::write(desk.path(&format!("flux2/releases/download/{tag}/manifests.tar.gz")), tag).unwrap();
    }
    let mut script = process::command(repository("hack/releases"), desk.0.path());
    script
        .current_dir(desk.0.path())
        .env("FLUX_REPOSITORY", format!("file://{}", desk.path("flux2").display()))
        .arg("out");
    assert_eq!(process::run(&mut script), "v2.10.1=out/v2.10.1.tar.gz\nv2.9.10=out/v2.9.10.tar.gz\n");
    assert_eq!(std::fs::read_to_string(desk.path("out/v2.9.10.tar.gz")).unwrap(), "v2.9.10");

    git("-C flux2 tag v2.8.0");
    let (code, printed, _) = process::streams(&mut script, "");
    assert!(code != Some(0) && printed.is_empty(), "{printed}");
    for file in ["Dockerfile", ".github/workflows/release.yaml"] {
        assert_mentions(&std::fs::read_to_string(repository(file)).unwrap(), &["hack/releases >releases"]);
    }
}
