//! Requests that are malformed, too large, too slow or too many.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

const ROUTES: &str = "/ /resources /workloads /events /favorites /user/profile /stream /action /logout /logged-out \
    /oauth2/authorize /oauth2/callback /_assets/@ /@ /@/@/@/@ /resource/@/@/@ /resource/Kustomization/team-a/@ \
    /resource/@/team-a/app /workload/@/team-a/web /workload/Deployment/@/@ /logs/Pod/team-a/@";
const KEYS: &str =
    "kind name namespace status type page of verb back container previous pods events originalPath code state error";
const WORDS: &str = "app web team-a Kustomization HelmRelease Deployment CronJob Pod Alert reconcile resume restart Ready Warning \
    * ** a*b* 0 -1 99999999999999999999 . .. %2e%2e %2F %00 %0d%0a %ff %F0%9F%92%A5 % é + = & , ; ' %22 %3Cb%3E // \\ A/b/c,,";
const HEADERS: &str = "host origin sec-fetch-site sec-fetch-mode x-live accept-encoding cookie content-type";

fn connect(ui: &Ui, request: &[u8]) -> TcpStream {
    let mut socket = TcpStream::connect(&ui.address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    // The server may hang up before all of it is sent.
    let _ = socket.write_all(request);
    socket
}

/// `None` if the server has hung up without an answer.
fn status(mut socket: TcpStream) -> Option<u16> {
    let mut start = [0; 12];
    match socket.read_exact(&mut start) {
        Ok(()) => Some(String::from_utf8_lossy(&start[9..]).parse().unwrap()),
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
            panic!("the server neither answers nor hangs up")
        }
        Err(_) => None,
    }
}

pub fn w13_no_request_gives_500_or_stops_the_server(stage: &Stage, ui: &Ui) {
    let admin = stage.user(ui, "ada", &["admins"]);
    let session = format!("cookie: flux-session-0={}\r\n", admin.cookies.lock().unwrap()["flux-session-0"]);
    let mut random = fastrand::Rng::with_seed(13);
    let mut pick = |list: &'static str| random.choice(Vec::from_iter(list.split(' '))).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for round in 0..800 {
        let path = String::from_iter(
            pick(ROUTES).chars().map(|one| if one == '@' { pick(WORDS).into() } else { one.to_string() }),
        );
        let pairs = String::from_iter(
            (0..round % 6).map(|_| format!("{}={}{}&", pick(KEYS), pick(WORDS), pick(WORDS).repeat(round % 3))),
        );
        let (method, form) = match path.as_str() {
            "/action" => (
                "POST",
                format!(
                    "verb={}&kind={}&namespace=team-a&name={}&{pairs}",
                    pick("reconcile restart *"),
                    pick("HelmRelease Deployment Alert"),
                    pick("app web ..")
                ),
            ),
            _ => (pick("GET GET GET GET GET HEAD POST PUT"), pairs.clone()),
        };
        let odd =
            format!("{}: {}{}\r\n", pick(HEADERS), pick("gzip flux-session-0= flux-login-0= https://"), pick(WORDS));
        let (odd, session) = (if round % 4 == 0 { &*odd } else { "" }, if round % 7 == 0 { "" } else { &*session });
        let request = format!(
            "{method} {path}?{pairs} HTTP/1.1\r\n{odd}host: localhost\r\n{session}content-length: {}\r\n\r\n{form}",
            form.len()
        );
        let status = status(connect(ui, request.as_bytes()));
        assert!(status.is_none_or(|status| status < 500), "{status:?} for {request}");
        seen.extend(status);
    }
    assert!([200, 303, 401, 403, 404, 405].iter().all(|status| seen.contains(status)), "{seen:?}");
    admin.get("/").expect(200, "");
    assert!(!ui.operator.log().contains("panic"));
}

/// W14 too: the replica that stands by serves as well as the leader.
pub fn w13_a_flood_is_refused_and_the_lease_is_kept(stage: &Stage) {
    let (lab, lease) = (&stage.lab, api::namespaced("coordination.k8s.io/v1", "leases", "flux-operator"));
    let start = |account| {
        let mut command = Ui::command(lab, account, "cluster-admin");
        command.arg("--leader-election-retry-period=250ms");
        Ui::start(lab, command)
    };
    let leader = start("leader");
    let holder = lab.api.wait_for(&lease, |_| true)["spec"]["holderIdentity"].clone();
    start("standby").visitor().wait_for("/resources", "refused-0");

    let (visitor, long) = (leader.visitor(), "a".repeat(20_000));
    let slow_head = connect(&leader, b"GET / HTTP/1.1\r\n");
    let slow_body = connect(&leader, b"POST /action HTTP/1.1\r\nhost: localhost\r\ncontent-length: 10\r\n\r\na");
    visitor.send(Method::POST, "/action", &[], &long[..9000]).expect(413, "");
    visitor.get(&format!("/resources?name={long}")).expect(414, "");
    let huge = format!("GET / HTTP/1.1\r\nhost: localhost\r\na: {}\r\n\r\n", long.repeat(10));
    assert!(status(connect(&leader, huge.as_bytes())).is_none_or(|status| status == 431));

    let streams = Vec::from_iter((0..256).map(|_| visitor.stream("/stream").unwrap()));
    assert!(visitor.stream("/stream").is_err_and(|status| status.contains("429")));
    let silent = Vec::from_iter((0..300).map(|_| connect(&leader, b"")));
    let renewed = || lab.api.must_get(&lease)["spec"]["renewTime"].clone();
    for _ in 0..3 {
        let before = renewed();
        eventually_within(Duration::from_secs(10), "a renewal", || {
            visitor.get("/resources").expect(200, "");
            (renewed() != before).then_some(())
        });
    }
    drop((streams, silent));
    until("room for a stream", || visitor.stream("/stream").is_ok());
    assert!(status(slow_head).is_none_or(|status| status == 408));
    assert_eq!(status(slow_body), Some(408));
    assert_eq!(lab.api.must_get(&lease)["spec"]["holderIdentity"], holder);
}
