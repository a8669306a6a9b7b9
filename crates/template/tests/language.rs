//! What templates print, and what they refuse.

use flux_operator_template::{Environment, Error, Inputs, Origin, Template, adler32, to_yaml};
use serde_json::json;

fn environment() -> Environment {
    Environment::new(jiff::Timestamp::constant(86_400, 0), 1)
}

fn inputs() -> Inputs {
    let mut inputs = Inputs::default();
    inputs.insert("count", &json!(2.0), Origin::Author);
    inputs.insert("app", &json!({"name": "web", "ports": [80, 0.5, null]}), Origin::Author);
    inputs.insert("script", &json!("a\nb"), Origin::Author);
    let pull = json!({
        "title": "a\nb", "branch": "main", "padded": "a\n", "encoded": "YQpi", "json": "\"a\\nb\"", "url": "/a%0Ab",
        "labels": ["a\nb"], "keyed": {"a\nb": 1}, "quoted": "a'\nb", "windows": "a\r\nb",
        "others": ["a\rb", "a\u{85}b", "a\u{2028}b", "a\u{2029}b"],
    });
    inputs.insert("pull", &pull, Origin::Provider);
    inputs
}

fn render(text: &str) -> Result<String, Error> {
    Template::parse(text)?.run(&mut inputs(), &mut environment())
}

#[test]
fn templates_print_as_in_go() {
    for (text, expected) in [
        ("{{ a }} <<- 1 ->> \n b<</* c */>>", "{{ a }}1b"),
        ("<< inputs.app >> << index inputs `x` >>", "map[name:web ports:[80 0.5 <nil>]] <no value>"),
        ("<< typeOf inputs.count >> << typeOf 2 >> << 1234568.0 >> << 5e-5 >>", "int64 int 1.234568e+06 5e-05"),
        ("<< 1327817519155455.25 >>", "1.3278175191554552e+15"),
        (r#"<< printf "%s|%05.1f|%-3q|%d" inputs.count 2.25 "" >>"#, "%!s(int64=2)|002.2|\"\" |%!d(MISSING)"),
        (
            "<< range $i, $v := until 4 >><< if eq $v 1 >><< continue >><< else if eq $i 3 >><< break >><< end >><< . >><< end >>",
            "02",
        ),
        ("<< $x := 1 >><< with 0 >><< else with 2 >><< $x = . >><< $x := 3 >><< end >><< $x >>", "2"),
        (
            r#"<< define "a" >><< $ >><< inputs.count >><< end >><< template "a" 1 >><< block "b" 3 >><< . >><< end >>"#,
            "123",
        ),
        ("<< or 0 1 (fail `x`) >><< and 1 0 inputs.absent >>", "10"),
        ("<< has 80 inputs.app.ports >> << has (int64 80) inputs.app.ports >>", "false true"),
        ("<< trunc 1 `é` | quote >> << trunc 1 `é` >><< trunc -1 `é` >>", r#""\xc3" é"#),
        ("<< $m := dict `b` 1 `c` 2 `a` 3 >><< keys $m >><< values $m >>", "[a b c][3 1 2]"),
        ("<< slugify ` R&D’s Café — 5€ ` >>", "randds-cafe-5eu"),
        (r"<< regexFindAll `\d|(?i)\p{Greek}` `1٣Ω` -1 >> << regexMatch `(` `(` >>", "[1 Ω] false"),
        ("<< b64dec `a` >>", "illegal base64 data at input byte 0"),
        ("<< ago 3600 >> << durationRound (toDate `2006` `1968`) >> << randInt 4 5 >>", "23h0m0s 2y 4"),
        ("<< (toDate `2006-01-02` `2024-02-29`).Format `Mon Jan 2` >>", "Thu Feb 29"),
    ] {
        assert_eq!(render(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    for (text, cause) in [
        ("<< inputs.replicas | default 1 >>", "\"replicas\""),
        ("<< if false >><< required 1 >><< end >>", "undefined function \"required\""),
        ("<< if 1 >><< $inner := 1 >><< end >><< $inner >>", "undefined variable \"$inner\""),
        ("<< repeat inputs.count `x` >>", "repeat: expected int, got int64"),
        ("<< upper 1 >>", "upper: expected string"),
        ("<< eq 1 `1` >>", "calling eq"),
        ("<< div 1 0 >>", "calling div"),
        ("<< call 1 >>", "calling call"),
        ("<< index (list) 3 >>", "index 3 is out of range"),
        ("<< fail `choose` >>", "choose"),
        ("<< template `a` >>", "template \"a\" is not defined"),
        ("<< block `a` 1 >><< .b >><< end >>", "in template \"a\""),
        ("<< if 1 >>\n", "if has no end"),
        ("<< \"a\nb\" >>", "unterminated"),
        ("<< trunc 1 `é` >>", "UTF-8"),
    ] {
        let error = render(&format!("<< 1 ->>\n\n{text}\n")).unwrap_err();
        assert!(error.line == 3 && error.message.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_providers_line_break_cannot_be_printed_bare() {
    let print = |pipeline: &str| render(&format!("<< with inputs.pull >><< {pipeline} >><< end >>"));
    let refused = ".title; .labels; .keyed; keys .keyed; upper .title; printf `%s` .title; printf .title; cat 1 .title; \
        default 1 .title; trim .title; html .title; join `,` .labels; toString .labels; splitList `,` .title; \
        b64dec .encoded; b64enc .title | b64dec; fromJson .json; quote .title | fromJson; (urlParse .url).path; \
        printf `%q%s` .title .title; dict .title 1; regexReplaceAll `x` `x` .title; squote .quoted; \
        index .others 0; index .others 1; index .others 2; index .others 3; index .others 0 | nindent 2";
    for pipeline in refused.split("; ") {
        assert!(print(pipeline).is_err_and(|error| error.message.contains("line break")), "{pipeline}");
    }
    let allowed = "inputs.script; .branch; quote .title; squote .title; toJson .; toPrettyJson .; toYaml .; b64enc .title; \
        indent 2 .title; nindent 2 .windows; toYaml . | nindent 2 | upper; sha256sum .title; slugify .title; \
        printf \"%q\\n\" .title; printf \"%s\\n\" .branch; trim .padded | println; replace \"\\n\" ` ` .title; \
        splitList \"\\n\" .title | join \"\\n# \"; len .title; $x := .title; default .title .branch; b64dec `YQpi`";
    for pipeline in allowed.split("; ") {
        assert_eq!(print(pipeline).err(), None, "{pipeline}");
    }
    assert!(render("<< inputs.pull.title | upper >>").unwrap_err().message.contains("inputs.pull.title"));
}

#[test]
fn what_one_template_sets_the_next_one_sees() {
    let (mut inputs, mut environment) = (inputs(), environment());
    let mut run = |text| Template::parse(text).unwrap().run(&mut inputs, &mut environment).unwrap();
    run("<< $_ := set inputs.app `name` `api` >><< $_ := unset inputs `count` >>");
    assert_eq!(run("<< inputs.app.name >> << hasKey inputs `count` >>"), "api false");
}

#[test]
fn yaml_is_written_as_go_yaml_writes_it() {
    let long = "word ".repeat(17);
    for (value, expected) in [
        (
            json!({"a10": [1.0, [2], {"b": {}}], "a2": null, "_": 1e21}),
            "_: 1e+21\na2: null\na10:\n- 1\n- - 2\n- b: {}\n",
        ),
        (
            json!(["yes", "12:30", "", "a: b", "a\tb", "\u{7f}"]),
            "- \"yes\"\n- \"12:30\"\n- \"\"\n- 'a: b'\n- \"a\\tb\"\n- \"\\x7F\"\n",
        ),
        (json!({"a": " b\n\nc\n\n"}), "a: |2+\n   b\n\n  c\n\n"),
        (json!({"a": format!("{long}end")}), &format!("a: {}\n  word end\n", long[..80].trim_end())),
    ] {
        assert_eq!(to_yaml(&value), expected);
    }
}

#[test]
fn the_checksum_is_adler_32() {
    assert_eq!(adler32(b"abc"), 0x024d_0127);
}
