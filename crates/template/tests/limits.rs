//! Runaway templates are refused, real ones are not, and none panics.

mod generator;

use flux_operator_template::{Environment, Error, Inputs, Origin, Template};
use generator::Generator;

fn environment() -> Environment {
    Environment::new(jiff::Timestamp::UNIX_EPOCH, 1)
}

/// The stack is that of a thread of tokio's blocking pool.
fn render(text: &str) -> Result<String, Error> {
    let run = || {
        let mut inputs = Inputs::default();
        for (key, value) in generator::inputs().as_object().into_iter().flatten() {
            inputs.insert(key, value, Origin::Provider);
        }
        Template::parse(text)?.run(&mut inputs, &mut environment())
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, run).expect("a thread");
        thread.join().unwrap_or_else(|_| panic!("{text}"))
    })
}

fn assert_refused(text: &str, limit: &str) {
    let error = render(text).err().map(|error| error.message).unwrap_or_default();
    assert!(error.contains("limit") && error.contains(limit), "{text}: {error}");
}

const DEEP: &str = "<< $v := 1 >><< range 30000 >><< $v = list (dict `a` $v) >><< end >>";

#[test]
fn each_limit_is_named() {
    for (text, limit) in [
        ("<< range 9999999999 >><< end >>", "steps"),
        ("<< repeat 9999999999 `ab` >>", "size of a value"),
        ("<< until 9999999999 >>", "size of a value"),
        ("<< indent 9999999999 `` >>", "size of a value"),
        ("<< $s := `a` >><< range 99 >><< $s = cat $s $s >><< end >>", "size of a value"),
        ("<< range 99 >><< $s := repeat 9000000 `a` >><< end >>", "total allocation"),
        ("<< $s := repeat 9000000 `a` >><< range 99 >><< $s >><< end >>", "total output"),
        ("<< regexMatch `(a{1000}){1000}` `` >>", "regular expression"),
        ("<< regexMatch (print (repeat 999 `(`) (repeat 999 `)`)) `` >>", "regular expression"),
        ("<< $m := dict >><< set $m `a` (list (dict `b` $m)) >>", "contain itself"),
        ("<< fromJson (repeat 9999 `[`) >>", "depth of a value"),
        ("<< block `a` 1 >><< template `a` >><< end >>", "depth of template calls"),
        (&"<< if 1 >>".repeat(9999), "depth of blocks"),
        (&"<< block `a` 1 >>".repeat(9999), "depth of blocks"),
        (&format!("<< {} >>", "(".repeat(9999)), "depth of blocks"),
    ] {
        assert_refused(text, limit);
    }
}

#[test]
fn a_deep_value_does_not_overflow_the_stack() {
    assert_eq!(render(DEEP).as_deref(), Ok(""));
    for action in ["$v", "toJson $v", "toYaml $v", "deepEqual $v $v", "set inputs `a` $v"] {
        assert_refused(&format!("{DEEP}<< {action} >>"), "depth of a value");
    }
}

#[test]
fn the_greatest_depths_fit_the_stack_together() {
    let work =
        "(toYaml $) (toJson $ | fromJson) (print $) (regexMatch (print (repeat 24 `(`) `a` (repeat 24 `)*`)) `a`)";
    let value = "<< $v := 1 >><< range 200 >><< $v = list $v >><< end >>";
    let nested = format!("{}(list {work}){}", "(and 1 (list ".repeat(45), "))".repeat(45));
    let text =
        format!("{value}<< block `a` $v >><< range 1 >><< $_ := {nested} >><< template `a` $ >><< end >><< end >>");
    assert_refused(&text, "depth of template calls");
}

#[test]
fn the_limits_span_a_render_and_leave_room_for_10000_input_sets() {
    let line = "name: << inputs.s | slugify | trunc 20 | quote >> << if inputs.b >><< inputs.n | int >><< end >> of the application\n";
    let extras = "<< inputs.m | toYaml | nindent 4 >><< regexReplaceAll `[^a-z]+` inputs.s `-` | sha256sum >>";
    let template = Template::parse(&(format!("{line}{}\n", "#".repeat(150)).repeat(20) + extras)).unwrap();
    let (mut inputs, mut environment) = (Inputs::default(), environment());
    for (key, value) in generator::inputs().as_object().unwrap() {
        inputs.insert(key, value, Origin::Provider);
    }
    let runs = (0..100_000).take_while(|_| template.run(&mut inputs, &mut environment).is_ok()).count();
    assert!((10_000..100_000).contains(&runs), "{runs}");
}

#[test]
fn damaged_templates_do_not_panic() {
    let (mut generator, mut random) = (Generator::new(2), fastrand::Rng::with_seed(2));
    for round in 0..6000 {
        let action = match round % 5 {
            0 => generator.printf(),
            1 => generator.pattern_call(),
            2 => generator.time_call(),
            _ => generator.call(),
        };
        let mut text = format!("<< {action} >>{}", generator.statements(round % 2)).into_bytes();
        for _ in 0..random.u8(1..3) {
            let at = random.usize(..text.len());
            let insertion = ["", "-", "\\", "é", "9223372036854775807", "(", "\"", "%", "."][random.usize(..9)];
            text.splice(at..at + random.usize(..2), insertion.bytes());
        }
        let _ = render(&String::from_utf8_lossy(&text));
    }
}

/// Only `cargo test --release` has this test, because a debug build would take minutes.
#[test]
#[cfg(not(debug_assertions))]
fn a_runaway_is_refused_within_a_second() {
    let values = "<< $s := repeat 20000 `a é,` >><< $a := repeat 20000 `A` >><< $l := until 5000 >><< $m := split `,` $s >>\
        << $d := dict >><< range $l >><< $_ := set $d (toString .) . >><< end >><< $j := toJson $d >><< $t := toDate `` `` >>\
        << $b := list 1.1 >><< range 60 >><< $b = list $b $b >><< end >>";
    let actions = "1; list; dict; add 1 2; print 1; print 1.2345678901234567; toJson 1.2345678901234567; toYaml 0.1; print $b; \
        toJson $b; toYaml $b; deepEqual $b $b; set $d `a` $b; uniq $l; sortAlpha $l; omit $d `a`; keys $d; toYaml $m; \
        toYaml $d; toYaml $s; toYaml `2024-01-01 1`; toYaml `no`; toJson $s; fromJson $j; quote $s; js $s; html $s; urlquery $s; upper $s; title $s; \
        slugify $s; trimAll $s $s; replace `` `` $s; split `` $a; splitList `` $s; b64dec $a; b32dec $a; b32enc $s; \
        sha1sum $s; sha256sum $s; seq 99999; until 99999; printf `%999999d` 1; printf `%.999f` 1e-300; printf `%e` 1e300; \
        printf `%x` $s; printf (repeat 9999 `%[`); printf (repeat 9999 `%d`); print $t; $t.Format $s; toDate $a $a; duration `1`; urlParse $s; \
        clean $s; float64 $s; contains `a é,b` $s; regexMatch (print `a` .) ``; regexMatch (print `(?i)[\\W\\pL]` .) ``; \
        regexMatch (print `\\pL{50}` .) ``; regexMatch `(` ``; regexMatch `(A*){30}b` $a; regexFind `(A*)(A*)(A*)(A*)(A*)b` $a; \
        regexFindAll `.*[^A]|A` $a -1; regexSplit `` $s -1; regexReplaceAll `(.)` $s `$1$x`; regexMatch `\\pL+0` $s";
    let time = |action| {
        let start = std::time::Instant::now();
        assert_refused(&format!("{values}<< range 9999999999 >><< $_ := {action} >><< end >>"), "");
        (start.elapsed(), action)
    };
    let mut times: Vec<_> = actions.split("; ").map(time).collect();
    times.sort();
    println!("{times:.0?}");
    assert!(times.iter().all(|(elapsed, _)| elapsed.as_secs() < 1));
}
