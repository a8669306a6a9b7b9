//! Makes random templates and expressions from a seed.

mod vocabulary;

use serde_json::{Value, json};
use vocabulary::*;

pub fn inputs() -> Value {
    json!({"n": 3, "f": 1.5, "s": "text", "b": true, "l": [1, "a", null], "m": {"a": 1, "z": null, "m": {"b": [2]}}})
}

pub struct Generator(fastrand::Rng);

/// A string constant that is all ASCII.
fn constant(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Chooses from a list whose items are separated by `¦`.
    fn pick(&mut self, choices: &'static str) -> &'static str {
        self.0.choice(choices.split('¦').collect::<Vec<_>>()).unwrap_or_default()
    }

    fn several(&mut self, most: usize, separator: &str, mut make: impl FnMut(&mut Self) -> String) -> String {
        (0..self.0.usize(..=most)).map(|_| make(self)).collect::<Vec<_>>().join(separator)
    }

    fn mixture(&mut self, most: usize, choices: &'static str) -> String {
        self.several(most, "", |generator| generator.pick(choices).into())
    }

    fn string(&mut self) -> String {
        match self.0.u8(..12) {
            0 | 1 => constant(self.pick(SCALARS)),
            2 => constant(&self.mixture(4, NUMERIC)),
            3 | 4 => constant(&self.several(40, " ", |generator| generator.pick(WORDS).into())),
            5 => {
                constant(&(self.several(30, " ", |generator| generator.pick(WORDS).into()) + &self.mixture(3, PIECES)))
            }
            6 => format!("(trunc {} {})", self.0.i8(-5..6), constant(&self.mixture(5, PIECES))),
            7 => constant(&self.mixture(8, WORDS)),
            _ => constant(&self.mixture(5, PIECES)),
        }
    }

    fn number(&mut self) -> String {
        match self.0.u8(..6) {
            0 => format!("{:e}", (self.0.f64() - 0.5) * 10f64.powi(self.0.i32(-9..24))),
            1 => format!("{:?}", f64::from(self.0.i32(-99999..99999)) / 1000.0),
            2 => self.0.i32(-300..3000).to_string(),
            _ => self.pick(NUMBERS).into(),
        }
    }

    fn list(&mut self, depth: usize) -> String {
        format!("(list {})", self.several(4, " ", |generator| generator.value(depth)))
    }

    fn map(&mut self, depth: usize) -> String {
        let entry = |generator: &mut Self| {
            let key = if generator.0.u8(..4) == 0 { generator.string() } else { constant(generator.pick(KEYS)) };
            format!("{key} {}", generator.value(depth))
        };
        format!("(dict {})", self.several(4, " ", entry))
    }

    pub fn value(&mut self, depth: usize) -> String {
        match self.0.u8(..if depth == 0 { 6 } else { 11 }) {
            0..3 => self.string(),
            3 => self.number(),
            4 | 5 => self.pick(OTHERS).into(),
            6 | 7 => self.list(depth - 1),
            _ => self.map(depth - 1),
        }
    }

    /// The letters are explained at [`SIGNATURES`].
    fn argument(&mut self, kind: char) -> String {
        match kind {
            'e' => format!("({} {})", self.pick("b64enc¦b32enc"), constant(&self.mixture(3, PIECES))),
            _ if self.0.u8(..30) == 0 => self.value(1),
            's' => self.string(),
            'c' => constant(&self.mixture(1, PIECES)),
            'k' => constant(self.pick("a¦b¦m¦z¦_0¦int¦string¦map¦[]string")),
            'i' => self.0.i8(-3..7).to_string(),
            'n' if self.0.bool() => self.number(),
            'n' => constant(&self.mixture(3, NUMERIC)),
            'b' => self.0.bool().to_string(),
            'l' if self.0.bool() => self.list(1),
            'l' => self.pick(LISTS).into(),
            'm' if self.0.bool() => self.map(1),
            'm' => "(pick inputs.m \"a\" \"z\" \"m\")".into(),
            'x' => constant(&self.mixture(10, "QQ¦MFRA¦Y¦=¦==¦\n¦!¦7")),
            'j' if self.0.bool() => format!("(toJson {})", self.value(2)),
            'j' => constant(&self.mixture(4, JSON)),
            'p' => constant(&self.mixture(7, "/¦/¦.¦..¦a¦b.c")),
            'u' => constant(&(self.pick("https://¦oci://¦//¦¦a:").to_owned() + &self.mixture(5, URL))),
            'U' => format!(
                "(dict {})",
                self.several(5, " ", |generator| format!(
                    "{} {}",
                    generator.pick(URL_KEYS),
                    constant(&generator.mixture(2, URL))
                ))
            ),
            'd' => constant(&self.mixture(3, "1h¦-¦90m¦1.5s¦0¦.5ms¦800h¦3µs¦7")),
            't' => "(toDate \"2006-01-02\" \"2024-02-29\")".into(),
            _ => self.value(1),
        }
    }

    pub fn call(&mut self) -> String {
        let calls = SIGNATURES.iter().flat_map(|(kinds, names)| names.split(' ').map(move |name| (*kinds, name)));
        let (kinds, name) = self.0.choice(calls.collect::<Vec<_>>()).unwrap_or_default();
        kinds.chars().fold(name.to_owned(), |call, kind| call + " " + &self.argument(kind))
    }

    pub fn printf(&mut self) -> String {
        let directive = |generator: &mut Self| {
            let flags = generator.mixture(2, "+¦-¦#¦0¦ ");
            let width = generator.pick("¦¦¦¦1¦7¦12¦*¦[1]¦[2]¦[x]");
            let precision = generator.pick("¦¦¦¦¦.¦.0¦.2¦.5¦.17¦.*");
            format!("%{flags}{width}{precision}{}", generator.pick("v¦v¦v¦s¦d¦q¦x¦X¦t¦b¦o¦O¦c¦U¦e¦E¦f¦F¦g¦G¦T¦w¦%¦é¦"))
        };
        let format = directive(self) + &self.several(1, "", directive);
        let argument = |generator: &mut Self| if generator.0.bool() { generator.number() } else { generator.value(1) };
        format!("printf {} {} {}", constant(&format), argument(self), self.several(2, " ", argument))
    }

    pub fn pattern_call(&mut self) -> String {
        let (pattern, text) =
            (constant(&self.mixture(4, PATTERN)), constant(&self.mixture(8, "a¦b¦ab¦A¦1¦ ¦é¦É¦\n¦-¦{¦]¦٣¦_")));
        let text = if self.0.u8(..8) == 0 { format!("(print {text} \"\\xffa\")") } else { text };
        let name = self.pick("Match¦Find¦FindAll¦Split¦ReplaceAll¦ReplaceAllLiteral");
        let last = match name {
            "Match" | "Find" => String::new(),
            "FindAll" | "Split" => self.0.i8(-2..4).to_string(),
            _ => constant(&self.mixture(3, "$1¦${1}¦$0¦x¦$¦$n¦${n}¦${¦$01¦-")),
        };
        format!("{}{name} {pattern} {text} {last}", self.pick("regex¦mustRegex"))
    }

    pub fn time_call(&mut self) -> String {
        let layout = constant(&self.several(6, " ", |generator| generator.pick(LAYOUT).into()));
        let time = format!("(toDate \"2006-01-02T15:04:05Z07:00\" \"{}\")", self.pick(TIMES));
        match self.0.u8(..5) {
            0 => format!("{time}.Format {layout}"),
            1 => format!("({time}.AddDate {} {} 40).{}", self.0.i8(..), self.0.i8(..), self.pick(METHODS)),
            2 => format!(
                "toDate {layout} {}",
                constant(&self.several(3, " ", |generator| generator.pick(LAYOUT).into()))
            ),
            _ => format!("toDate {layout} ({time}.Format {layout}) | {}", self.pick("print¦toJson¦toYaml¦unixEpoch")),
        }
    }

    pub fn statements(&mut self, depth: usize) -> String {
        self.several(3, "", |generator| {
            let (open, close) = (generator.pick("<< ¦<<¦ <<- "), generator.pick(" >>¦>>¦ ->> "));
            let operand = generator.pick(OPERANDS);
            let action = match generator.0.u8(..if depth == 0 { 6 } else { 10 }) {
                0 => return "t".into(),
                1 => generator.pick("$x := 2¦$x = 5¦$y := .¦break¦continue¦/* a */¦$x=1¦$x:=1").into(),
                2 => format!(
                    "{} {operand} {} | print | b64enc",
                    generator.pick("and¦or¦eq¦print¦index"),
                    generator.pick(OPERANDS)
                ),
                3..6 => format!("{operand} | print | b64enc"),
                _ => {
                    let head =
                        generator.pick("if¦with¦range¦range $x :=¦range $x, $y :=¦range $x =¦with $x :=¦if $y :=");
                    let (body, other) = (generator.statements(depth - 1), generator.statements(depth - 1));
                    let middle = generator.pick("¦¦<< else >>¦<< else >>¦<< else if . >>¦<< else with 7 >>");
                    format!("{head} {operand} >>{body}{middle}{other}<< end")
                }
            };
            format!("{open}{action}{close}")
        })
    }
}
