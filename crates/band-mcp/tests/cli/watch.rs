//! `band-mcp watch`.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use band_mcp_sandbox::Fault;
use serde_json::Value;

use crate::shell::Shell;

#[test]
fn once_prints_the_first_mention_of_a_chosen_sender_as_the_inbox_shows_it() {
    let shell = Shell::new();
    let (demo, bo) = (&shell.demo, shell.band.find_account("bo").unwrap());
    demo.room.add(&bo);
    demo.room.post(&bo, "From a stranger", [&demo.agent]);
    demo.room.post(&demo.user, "Two\nlines\u{2028}", [&demo.agent]);

    let inbox = shell.run("--tools inbox call band_check_inbox").json();
    assert_eq!(shell.run("watch --once").json(), inbox["messages"][0]);
    let owners = shell.run("watch --once --from owner");
    assert_eq!(owners.json(), inbox["messages"][1]);
    assert_eq!(owners.stdout.matches(['\n', '\u{2028}']).count(), 1);
    assert_eq!(shell.band.requests("POST", ""), 0);
}

#[test]
fn it_goes_on_across_a_lost_socket_and_ends_when_its_reader_does() {
    let shell = Shell::new();
    let demo = &shell.demo;
    let mut watch = shell.command("watch --push").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    for room in [demo.room.clone(), shell.band.room("New", [&demo.user, &demo.agent])] {
        for _ in 0..2 {
            let id = room.post(&demo.user, "Hello", [&demo.agent]);
            let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            assert_eq!([&line["id"], &line["chat_id"]], [&id, room.id()]);
            shell.band.drop_sockets(&demo.agent);
        }
    }
    drop(lines);
    demo.room.post(&demo.user, "Anyone?", [&demo.agent]);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn a_refused_key_or_a_wrong_setting_ends_it_with_the_cause() {
    let shell = Shell::new();
    shell.run("watch --poll-rate 0").refused(&["--poll-rate"]);
    shell.run("watch --from ,").refused(&["--from", "nobody"]);
    let unknown = shell.run("watch --room-id nowhere --from onwer");
    assert!(unknown.stderr.contains("did you mean `owner`"), "{unknown:#?}");
    assert!(unknown.status == 1 && unknown.stderr.contains("404"), "{unknown:#?}");

    shell.band.inject(Fault::status(401));
    let revoked = shell.run("watch");
    assert!(revoked.status == 1 && revoked.stderr.contains("revoked"), "{revoked:#?}");
}
