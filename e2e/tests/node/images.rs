//! Filling the node's registry.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// Listens wherever the controller's flags say, and logs as Flux does.
const STAND_IN: &str = r#"#!/bin/busybox sh
health=:9440 storage=:9090
for argument; do
  case $argument in
    --health-addr=*) health=${argument#*=} ;;
    --storage-addr=*) storage=${argument#*=} ;;
    --storage-path=*) serves_artifacts=yes ;;
  esac
done
busybox httpd -h /pages -p "${health#:}"
[ -z "$serves_artifacts" ] || busybox httpd -h /pages -p "${storage#:}"
echo "{\"level\":\"info\",\"ts\":\"2026-01-01T00:00:00Z\",\"msg\":\"stand-in $*\",\"namespace\":\"$RUNTIME_NAMESPACE\"}"
trap exit TERM
while :; do busybox sleep 1; done
"#;

impl Node {
    pub fn push_operator(&self) {
        let mut build = self.script();
        build.arg("exec").arg(repository("hack/image")).args([
            "--push",
            &format!("{REGISTRY}/flux-operator:test"),
            "--binary",
        ]);
        run(build.arg(operator::binary()));
    }

    pub fn push_controllers(&self) {
        let export = self.run("flux install --export --components-extra=image-reflector-controller,image-automation-controller,source-watcher");
        for image in export.lines().filter_map(|line| line.trim().strip_prefix("image: ghcr.io/")) {
            let name = image.split(['/', ':']).nth(1).unwrap();
            let root = self.folder.path().join(name);
            std::fs::create_dir_all(root.join("bin")).unwrap();
            std::fs::create_dir_all(root.join("pages")).unwrap();
            let real = std::env::var_os("FLUX_CONTROLLERS_DIR")
                .map(|folder| std::path::Path::new(&folder).join(name))
                .filter(|real| real.exists());
            match real {
                Some(real) => drop(std::fs::copy(real, root.join("bin/controller")).unwrap()),
                None => {
                    std::fs::copy("/bin/busybox", root.join("bin/busybox")).unwrap();
                    std::fs::write(root.join("bin/controller"), STAND_IN).unwrap();
                    std::fs::set_permissions(root.join("bin/controller"), PermissionsExt::from_mode(0o755)).unwrap();
                    ["index.html", "healthz", "readyz"]
                        .iter()
                        .for_each(|page| std::fs::write(root.join("pages").join(page), "ok").unwrap());
                }
            }
            run(self.script().args(["image", image]).arg(&root).args([
                "--entrypoint",
                "/bin/controller",
                "--user",
                "65534",
            ]));
        }
    }
}
