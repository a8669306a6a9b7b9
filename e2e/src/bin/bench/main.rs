//! Measures this operator, and ControlPlane's if its binaries are given. `hack/bench` runs it.

mod contender;
mod figures;
mod operating;
mod providers;
mod scale;
mod sets;
mod starting;
mod web;
mod why;

use flux_operator_e2e::limits;

use self::figures::{Row, Samples};

type Measure = fn() -> Vec<Row>;

const MEASURES: [(&str, Measure); 14] = [
    ("idle", operating::idle),
    ("scale", scale::many_objects),
    ("build", starting::build),
    ("ready", starting::ready),
    ("drift", operating::drift),
    ("shards", starting::shards),
    ("patches", starting::patches),
    ("sets", sets::many),
    ("rset", sets::build),
    ("providers", providers::requests),
    ("why", why::many_objects),
    ("web", web::viewers),
    ("limits", refusals),
    ("image", image),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    for name in &wanted {
        assert!(MEASURES.iter().any(|(own, _)| own == name), "the measures are {:?}", MEASURES.map(|(name, _)| name));
    }
    if contender::peer().is_none() {
        println!("PEER_OPERATOR_BIN is not set, so there are only baselines to compare with.\n");
    }
    println!("| Measure | Ours | ControlPlane's | Baseline | Goal | Met |\n|---|---|---|---|---|---|");
    for (name, measure) in MEASURES.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|own| own == name))
    {
        contender::or_report(name, measure).iter().flatten().for_each(|row| println!("{row}"));
    }
}

fn refusals() -> Vec<Row> {
    let (name, took) = limits::refuse_all().into_iter().max_by_key(|(_, took)| *took).unwrap();
    vec![Row::new(format!("Slowest refusal past a limit ({name})"), Samples::times([took])).at_most(1000.0)]
}

fn image() -> Vec<Row> {
    let size = std::fs::metadata(flux_operator_e2e::level("IMAGE_FILE")).unwrap().len();
    vec![Row::new("Operator image, compressed", Samples::new("MB", [size as f64 / 1e6])).at_most(15.0)]
}
