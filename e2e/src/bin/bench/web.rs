//! The web UI with no viewer, with one, and with fifty, over many Flux objects.
//!
//! ControlPlane's UI listens on every address, so it is measured only in a network namespace with nothing but loopback.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flux_operator_e2e::web::{Heard, Ui, Visitor, audited, bind, config_flag, kubeconfig};
use flux_operator_e2e::*;
use reqwest::Method;

use crate::contender::{Contender, Ring, has_only_loopback, of_peer, peer};
use crate::figures::{Row, Samples};
use crate::operating::repair;
use crate::scale::{PER_NAMESPACE, populate};

const VIEWERS: usize = 50;
const BUSY_FOR: Duration = Duration::from_secs(20);
/// ControlPlane's pages ask this often after an action, and otherwise every 30 seconds.
const POLLING: Duration = Duration::from_secs(5);
const GZIP: [(&str, &str); 1] = [("accept-encoding", "gzip")];

struct Figures {
    list: Samples,
    object: Samples,
    memory: Samples,
    /// Only ours repairs drift as it happens.
    repairs: Vec<Duration>,
}

/// What the home page, a list and an object's page are made from.
fn paths(contender: Contender) -> [&'static str; 3] {
    match contender {
        Contender::Ours => ["/", "/resources", "/resource/Kustomization/team-0/app-0"],
        Contender::Peer => {
            ["/api/v1/report", "/api/v1/resources", "/api/v1/resource?kind=Kustomization&namespace=team-0&name=app-0"]
        }
    }
}

fn command(lab: &Lab, contender: Contender, account: &str) -> Command {
    let mut command = match contender {
        Contender::Ours => Ui::command(lab, account, "cluster-admin"),
        Contender::Peer => {
            let mut peer = lab.tool(level("PEER_OPERATOR_BIN"));
            peer.env("KUBECONFIG", kubeconfig(lab, account, "cluster-admin")).env("TMPDIR", lab.folder.path());
            peer.envs([
                ("RUNTIME_NAMESPACE", NAMESPACE),
                ("NOTIFICATIONS_DISABLED", "true"),
                ("GODEBUG", "fips140=on"),
            ]);
            peer.arg("--storage-path").arg(lab.storage());
            peer
        }
    };
    let login = json!({"authentication": {"type": "Anonymous", "anonymous": {"username": "viewer"}}});
    command.args(["--enable-leader-election=false", &config_flag(lab, &login)]);
    command
}

pub fn viewers() -> Vec<Row> {
    let namespaces = std::env::var("BENCH_NAMESPACES").map_or(500, |count| count.parse().unwrap());
    let (ring, peer) = (Ring::new(), peer().filter(|_| has_only_loopback()));
    if peer.is_none() && crate::contender::peer().is_some() {
        eprintln!(
            "ControlPlane's UI is left out, because it cannot be told to listen on loopback only; see hack/bench."
        );
    }
    let lab = &ring.lab;
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
    lab.api.apply(&json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "flux-web-user"}, "rules": rules}));
    bind(lab, "flux-web-user", "", "User", "viewer");
    let installer = ring.start(Contender::Ours);
    lab.converge(&ring.spec);
    drop(installer);

    let mut rows = idle(lab, peer);
    std::thread::scope(|scope| {
        for worker in 0..4 {
            let api = &lab.api;
            scope.spawn(move || {
                (worker..namespaces).step_by(4).for_each(|index| populate(api, &format!("team-{index}")))
            });
        }
    });
    let (ours, theirs) = (busy(lab, Contender::Ours), of_peer(peer, |peer| busy(lab, peer)));
    let (theirs, count) = (theirs.as_ref(), namespaces * PER_NAMESPACE);
    rows.extend([
        Row::new(format!("Web UI with {count} objects: a list, 95th percentile"), ours.list)
            .at_most(200.0)
            .beside_peer(theirs.map(|theirs| &theirs.list), Some(1.0)),
        Row::new("That UI: an object's page, 95th percentile", ours.object)
            .at_most(200.0)
            .beside_peer(theirs.map(|theirs| &theirs.object), Some(1.0)),
        Row::new("That UI with 50 viewers: peak memory", ours.memory)
            .beside_peer(theirs.map(|theirs| &theirs.memory), Some(3.0)),
        Row::new("Drift to repair meanwhile, 95th percentile", Samples::times(ours.repairs).at_95th_percentile())
            .at_most(1000.0),
    ]);
    rows
}

fn idle(lab: &Lab, peer: Option<Contender>) -> Vec<Row> {
    // With no controller in the process, each request is the UI's.
    let alone = |contender, account| {
        let mut command = command(lab, contender, account);
        command.arg("--web-server-only");
        (Ui::start(lab, command), account)
    };
    let (ours, theirs) = (alone(Contender::Ours, "ours-alone"), of_peer(peer, |peer| alone(peer, "peer-alone")));
    let settled = |operator: &operator::Operator| {
        lab.reconcile();
        std::thread::sleep(Duration::from_secs(3));
        operator.process.memory("VmRSS") as f64 / 1024.0
    };
    let with_and_without = |_| {
        let command = || command(lab, Contender::Ours, "idle");
        let off = settled(&operator::Operator::start(command(), lab.path("off.log")));
        (settled(&Ui::start(lab, command()).operator) - off, off)
    };
    let started = Instant::now();
    let (more, off): (Vec<_>, Vec<_>) = (0..3).map(with_and_without).unzip();
    let label = format!("Web UI with no viewer: API requests in its first {} s", started.elapsed().as_secs());
    let requests = |(_, account): &(Ui, &str)| Samples::count(audited(lab, account).len());
    let counts = (requests(&ours), theirs.as_ref().map(requests));
    vec![
        Row::new(label, counts.0).at_most(0.0).beside_peer(counts.1.as_ref(), None),
        Row::new("Web UI with no viewer: resident memory that it adds", Samples::new("MiB", more)).at_most(1.0).beside(
            "the operator without it",
            &Samples::new("MiB", off),
            None,
        ),
        Row::new("Web UI: first load of the home page, compressed", first_load(&ours.0).unwrap())
            .at_most(60.0)
            .beside_peer(theirs.and_then(|(ui, _)| first_load(&ui)).as_ref(), None),
    ]
}

/// The page and the files that it names. What a script would fetch later is not counted.
///
/// `None` if it names none, as when ControlPlane's operator was built without its front end.
fn first_load(ui: &Ui) -> Option<Samples> {
    let visitor = ui.visitor();
    let is_file = |link: &String| {
        link.starts_with('/') && link.split('?').next().unwrap().contains('.') && !link.starts_with("/resource")
    };
    let files =
        std::collections::BTreeSet::from_iter(visitor.get("/").links().into_iter().filter(is_file).chain(["/".into()]));
    let bytes: usize = files.iter().map(|path| visitor.send(Method::GET, path, &GZIP, "").expect(200, "").bytes).sum();
    (files.len() > 1).then(|| Samples::new("kB", [bytes as f64 / 1e3]))
}

fn busy(lab: &Lab, contender: Contender) -> Figures {
    let (ui, paths) = (Ui::start(lab, command(lab, contender, "busy")), paths(contender));
    let visitor = ui.visitor();
    lab.reconcile();
    until("whole pages", || {
        let is_whole = |page: web::Answer| {
            page.status == 200 && !page.body.contains("Still reading") && !page.body.contains("first diagnosis")
        };
        paths.iter().all(|path| is_whole(visitor.get(path)))
    });
    let time = |path: &str| {
        let (began, one) = (Instant::now(), |_| {
            let started = Instant::now();
            visitor.send(Method::GET, path, &GZIP, "").expect(200, "");
            started.elapsed()
        });
        visitor.get(path).expect(200, "app-0");
        Samples::times((0..100).take_while(|done| *done < 3 || began.elapsed() < Duration::from_secs(10)).map(one))
            .at_95th_percentile()
    };
    let (list, object) = (time(paths[1]), time(paths[2]));

    let (is_over, served, mut repairs) = (AtomicBool::new(false), AtomicUsize::new(0), Vec::new());
    std::thread::scope(|scope| {
        for index in 0..VIEWERS {
            let (visitor, is_over, served) = (ui.visitor(), &is_over, &served);
            scope.spawn(move || {
                std::thread::sleep(POLLING * index as u32 / VIEWERS as u32);
                served.fetch_add(view(&visitor, contender, paths[index % paths.len()], is_over), Relaxed);
            });
        }
        std::thread::sleep(POLLING);
        let started = Instant::now();
        while started.elapsed() < BUSY_FOR {
            // Each drift is also a change that every viewer is told of.
            match contender {
                Contender::Ours => repairs.push(repair(lab, || {}).unwrap_or(BUSY_FOR)),
                Contender::Peer => std::thread::sleep(BUSY_FOR),
            }
        }
        is_over.store(true, Relaxed);
    });
    eprintln!(
        "{} served {} pages to its viewers.",
        if contender == Contender::Ours { "Ours" } else { "ControlPlane's" },
        served.into_inner()
    );
    Figures { list, object, memory: Samples::memory([ui.operator.process.memory("VmHWM")]), repairs }
}

/// Ours fetches its page again when its stream says so, at most once a second. Gives the pages that it has got.
fn view(visitor: &Visitor, contender: Contender, path: &str, is_over: &AtomicBool) -> usize {
    let (mut stream, mut served) = ((contender == Contender::Ours).then(|| visitor.stream("/stream").unwrap()), 0);
    while !is_over.load(Relaxed) {
        // A server that falls behind has its memory measured all the same.
        let request = visitor.client.get(format!("http://{}{path}", visitor.address)).header(GZIP[0].0, GZIP[0].1);
        served += usize::from(request.send().and_then(|page| page.error_for_status()?.bytes()).is_ok());
        std::thread::sleep(if stream.is_some() { Duration::from_secs(1) } else { POLLING });
        if stream.as_mut().is_some_and(|stream| stream.next(POLLING) == Heard::End) {
            stream = Some(visitor.stream("/stream").unwrap());
        }
    }
    served
}
