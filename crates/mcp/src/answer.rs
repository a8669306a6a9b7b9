//! What a tool returns. Text can enter an answer only through a mask, and leave it only under the cap.

use flux_operator_manifest::text::truncate;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, yaml};
use flux_operator_operations::mask;
use serde_json::{Value, json};

/// The most bytes in an answer, which is about 20,000 tokens.
pub const CAP: usize = 64 * 1024;
const NOTES: usize = 2048;
const BODY: usize = CAP - NOTES;
const ERROR: usize = 4096;

#[derive(Default)]
pub struct Answer {
    body: String,
    notes: Vec<String>,
    /// What was left out, if anything was.
    cut: Option<String>,
}

impl Answer {
    /// Lines of text. If they are too long, the last ones are kept, because they are a log's newest.
    pub fn lines(lines: &str) -> Self {
        // A mask gives up on the text after a Secret in JSON, so each line of JSON is masked alone.
        let is_json = |line: &str| line.starts_with('{') && serde_json::from_str::<Value>(line).is_ok();
        let all = Vec::from_iter(lines.lines());
        let runs = all.chunk_by(|one, next| !is_json(one) && !is_json(next));
        let mut body = String::from_iter(runs.map(|run| masked(&run.join("\n")) + "\n"));
        let lost = all.len().saturating_sub(body.lines().count());
        let notes = Vec::from_iter((lost > 0).then(|| format!("Lines left out as a Secret's data: {lost}.")));
        let mut cut = None;
        if body.len() > BODY {
            let start = body.ceil_char_boundary(body.len() - BODY);
            let next_line = body[start..].trim_end().find('\n').map_or(start, |end| start + end + 1);
            body = body.split_off(next_line);
            cut = Some(format!("only the last {} lines are shown.", body.lines().count()));
        }
        Self { body, cut, notes }
    }

    /// As many whole YAML documents as fit, or else the start of the first. `advice` says how to ask for fewer.
    pub fn documents(documents: Vec<Value>, advice: &str) -> anyhow::Result<Self> {
        let mut answer = Self::default();
        for (index, document) in documents.into_iter().enumerate() {
            let mut document = Object(document);
            // A mask applied to the printed YAML would take closing quotes with it.
            mask::object(&mut document);
            let printed = yaml::print_all([&document])?;
            if answer.body.len() + printed.len() <= BODY {
                answer.body += &printed;
                continue;
            }
            answer.cut = Some(if index == 0 {
                answer.body = truncate(&printed, BODY);
                "only the start of the first document is shown.".into()
            } else {
                format!("only the first {index} documents are shown. {advice}")
            });
            break;
        }
        Ok(answer)
    }

    /// Adds a remark, which is a comment in YAML.
    pub fn note(mut self, note: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(note);
        self
    }

    pub fn is_cut(&self) -> bool {
        self.cut.is_some()
    }

    pub fn finish(self) -> String {
        let comment = |note: &String| format!("# {}", masked(note).replace('\n', " "));
        let notes = truncate(&Vec::from_iter(self.notes.iter().map(comment)).join("\n"), NOTES / 2);
        let cut = self.cut.map(|cut| format!("# Cut at {} KiB: {cut}", CAP / 1024)).unwrap_or_default();
        let parts = [self.body.strip_suffix('\n').unwrap_or(&self.body), &notes, &cut];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n") + "\n"
    }
}

pub fn of_error(error: &anyhow::Error) -> String {
    let message = masked(&format!("{error:#}"));
    if message.len() > ERROR { format!("{}\n# Cut: the error is longer.", truncate(&message, ERROR)) } else { message }
}

/// As a field of an object, so that the data of a Secret's manifest in the text is masked too.
fn masked(any: &str) -> String {
    let mut holder = Object(json!({"text": any}));
    mask::object(&mut holder);
    text(&holder["text"]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_answer_is_under_the_cap_and_says_when_it_was_cut() {
        let documents = |size, count| Answer::documents(vec![json!({"a": "é".repeat(size)}); count], "Ask.").unwrap();
        for (answer, end) in [
            (Answer::lines("a\nb\n"), "a\nb\n"),
            (Answer::lines(&"é".repeat(CAP)), "é\n# Cut at 64 KiB: only the last 1 lines are shown.\n"),
            (
                Answer::lines(&("old\n".repeat(CAP) + "new\n")),
                "\nnew\n# Cut at 64 KiB: only the last 15871 lines are shown.\n",
            ),
            (documents(1, 2).note(Some("a\nb".into())), "\n# a b\n"),
            (documents(10_000, 9), "\n# Cut at 64 KiB: only the first 3 documents are shown. Ask.\n"),
            (documents(CAP, 1).note(Some("é".repeat(CAP))), "only the start of the first document is shown.\n"),
        ] {
            let shown = answer.finish();
            assert!(shown.len() <= CAP && shown.ends_with(end), "{end}: {:?}", shown.lines().last());
        }
    }

    #[test]
    fn a_secret_in_a_log_takes_no_other_line_with_it() {
        let log = "kind: Secret\ndata:\n  a: hidden\nkept\n{\"kind\":\"Secret\",\"data\":{\"a\":\"hidden\"}}\nkept\n";
        let shown = Answer::lines(log).finish();
        assert!(
            !shown.contains("hidden") && shown.ends_with("\nkept\n# Lines left out as a Secret's data: 1.\n"),
            "{shown}"
        );
    }

    #[test]
    fn a_cut_inside_a_url_does_not_uncover_its_password() {
        let long = format!("https://user:{}@git.test", "hidden".repeat(CAP));
        let answers = [Answer::lines(&long), Answer::documents(vec![json!({"url": long})], "").unwrap()];
        let shown = answers.map(|answer| answer.note(Some(long.clone())).finish()).concat();
        assert!(!(shown + &of_error(&anyhow::anyhow!(long))).contains("hidden"));
    }
}
