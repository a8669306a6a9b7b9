//! Marks the pods of a `hack/control-plane` ready: `stand-in-kubelet DIR`.

use flux_operator_e2e::api::Api;
use flux_operator_e2e::kubelet::Kubelet;

fn main() {
    let folder = std::env::args_os().nth(1).expect("usage: stand-in-kubelet DIR");
    let _running = Kubelet::start(Api::open(folder.as_ref()), None);
    loop {
        std::thread::park();
    }
}
