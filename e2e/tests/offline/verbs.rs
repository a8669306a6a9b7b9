//! The commands of ControlPlane's CLI v0.58.1, and `diff yaml`.

use std::collections::BTreeSet;

use super::*;

/// A line for each command: its words, the last one's aliases, and its flags. One that takes a value ends in `=`.
const COMMANDS: &str = include_str!("peer-commands.txt");
const GLOBAL: &str = "-n=a --timeout=1m --kubeconfig=a --kube-context=a --kube-as=a --kube-as-group=a --kube-as-uid=a
    --kube-token=a --kube-server=https://127.0.0.1:1 --kube-tls-server-name=a --kube-client-certificate=a --kube-client-key=a
    --kube-certificate-authority=a --kube-insecure-skip-tls-verify";

#[test]
fn each_command_takes_its_flags_or_is_refused_in_one_line() {
    let desk = Desk::new();
    let mut refused = 0;
    for line in COMMANDS.lines() {
        let (flags, mut words): (Vec<_>, Vec<_>) = line.split(' ').partition(|word| word.starts_with('-'));
        let (names, path) = (words.pop().unwrap(), words.join(" "));
        let is_left_out =
            ["skills", "patch", "debug", "distro"].iter().any(|verb| line.starts_with(verb)) && names != "mirror";
        refused += usize::from(is_left_out);
        for name in names.split('|') {
            if is_left_out {
                for rest in ["--help".into(), String::new(), format!("{} a", flags.join(" "))] {
                    let (code, _, said) = process::streams(
                        operator::cli(desk.0.path()).args(format!("{path} {name} {rest}").split_whitespace()),
                        "",
                    );
                    assert_eq!((code, said.lines().count()), (Some(1), 1), "{line}: {said}");
                    assert_mentions(&said, &["left out, because", "; "]);
                }
            } else {
                let (help, _) = desk.run(&format!("{path} {name} {GLOBAL} --help"), "").expect(line);
                assert_mentions(&help, &["Usage:", "Example"]);
            }
        }
        let command = format!("{path} {}", names.split('|').next().unwrap());
        for flag in flags.iter().filter(|_| !is_left_out) {
            // `--help` ends each run, once the flag before it has been read.
            let forms: &[&str] = if flag.ends_with('=') {
                &["a"]
            } else if flag.starts_with("--") {
                &["", "=true", "=false"]
            } else {
                &[""]
            };
            for form in forms {
                if let Err(said) = desk.run(&format!("{command} {flag}{form} --help"), "") {
                    assert!(said.starts_with("error: invalid value 'a'"), "{command} {flag}{form}: {said}");
                }
            }
        }
    }
    assert_eq!((COMMANDS.lines().count(), refused), (72, 20));
}

#[test]
#[ignore = "needs PEER_CLI_BIN"]
fn the_list_of_commands_is_that_of_the_peer() {
    let (desk, mut pending, mut found) = (Desk::new(), vec![String::new()], BTreeSet::new());
    let flag = regex::Regex::new(r"^ +(?:(-\w), )?(--[\w-]+)( \w+)?  ").unwrap();
    while let Some(path) = pending.pop() {
        let help = process::run(
            process::command(level("PEER_CLI_BIN"), desk.0.path()).args(path.split_whitespace()).arg("--help"),
        );
        let section =
            |title| help.lines().skip_while(move |line| *line != title).skip(1).take_while(|line| !line.is_empty());
        let inner = Vec::from_iter(section("Available Commands:").filter_map(|line| line.split_whitespace().next()));
        pending.extend(inner.iter().filter(|word| **word != "help").map(|word| format!("{path} {word}")));
        if inner.is_empty() {
            let (parents, name) = path.rsplit_once(' ').unwrap();
            let mut line =
                format!("{parents} {}", section("Aliases:").next().unwrap_or(name).trim().replace(", ", "|"));
            for parts in section("Flags:").filter_map(|line| flag.captures(line)).filter(|parts| &parts[2] != "--help")
            {
                let names = [parts.get(1), parts.get(2)].into_iter().flatten();
                line.extend(names.map(|name| format!(" {}{}", name.as_str(), parts.get(3).map_or("", |_| "="))));
            }
            found.insert(line.trim().to_owned());
        }
    }
    assert_eq!(found, COMMANDS.lines().map(String::from).collect());
}

#[test]
fn two_files_give_a_patch_without_metadata_or_status() {
    let desk = Desk::new();
    std::fs::write(desk.path("old.yaml"), "metadata: {name: a}\nspec: {a/b: 1, metadata: 1}\nstatus: {}").unwrap();
    let (patch, _) = desk.run("diff yaml old.yaml - -o json-patch", "spec: {a/b: 2}").unwrap();
    let expected =
        json!([{"op": "replace", "path": "/spec/a~1b", "value": 2}, {"op": "remove", "path": "/spec/metadata"}]);
    assert_eq!(patch.parse::<Value>().unwrap(), expected);
    let (patch, warning) = desk.run("diff yaml old.yaml -", "spec: {a/b: 1, metadata: 1}\n---\na: b").unwrap();
    assert_eq!(patch.trim(), "null");
    assert_mentions(&warning, &["only the first"]);
    for (other, words) in
        [("https://127.0.0.1:1/a.yaml", "download it first"), ("absent", "absent"), ("-", "no YAML map")]
    {
        let (code, _, said) =
            process::streams(operator::cli(desk.0.path()).args(["diff", "yaml", "old.yaml", other]), "");
        assert_eq!(code, Some(1));
        assert_mentions(&said, &[words]);
    }
}
