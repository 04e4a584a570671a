//! A world of one's own.

use std::{fs, time::Duration};

use band_mcp_sandbox::{Sandbox, WorldFile};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    client::{Scene, eventually},
    socket_client::Socket,
};

const SMALL: &str = "[[users]]\nhandle = 'mira'\n[[agents]]\nhandle = 'mira/planner'\n";

/// The example of the manual.
fn example() -> &'static str {
    let manual = include_str!("../../../../docs/sandbox.md");
    manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0
}

#[tokio::test]
async fn the_manuals_example_is_a_working_world() {
    let scene = Scene::new().await;
    let world = scene.band.load(&example().parse().unwrap());
    let (planner, ops) = (scene.client(&world.agent), &world.rooms[0]);

    assert_eq!([world.user.key(), world.agent.key()], ["band_u_sandbox_mira", "band_a_planner"]);
    assert_eq!(world.user.name(), "Mira K.");
    assert_eq!(planner.get("me").await.data()["description"], "Plans releases");
    assert_eq!(ops.members(), ["mira", "mira/planner", "mira/tester"]);
    assert_eq!([planner.get("peers").await.status, planner.get("peers").await.status], [503, 200]);

    let mut socket = Socket::on(&scene.band, &world.agent, &["chat_room:ops"]).await;
    let tester = scene.band.find_account("mira/tester").unwrap();
    ops.post(&world.agent, "@mira/tester the build of @mira", [&tester, &world.user]);
    eventually(|| ops.messages().len() == 2).await;
    assert_eq!(ops.transcript()[1], "mira/tester: @mira/planner Tested: the build of @mira");
    assert_eq!(socket.pushes().await, []);
}

#[tokio::test(start_paused = true)]
async fn a_slow_agent_does_not_hold_up_a_quick_one() {
    let text = format!(
        "{SMALL}answers = 'slow'\ndelay_ms = 60000\n[[agents]]\nhandle = 'mira/quick'\nanswers = 'quick'
        [[rooms]]\ntitle = 'Ops'\nmembers = ['mira', 'mira/planner', 'mira/quick']"
    );
    let band = Sandbox::start().await.unwrap();
    let world = band.load(&text.parse().unwrap());
    let room = &world.rooms[0];
    room.post(&world.user, "Go", [&world.agent, &band.find_account("mira/quick").unwrap()]);

    sleep(Duration::from_secs(59)).await;
    assert_eq!(room.transcript()[1..], ["mira/quick: @mira quick"]);
    assert_eq!(room.working(), ["mira/planner"]);
    sleep(Duration::from_secs(2)).await;
    assert_eq!(room.transcript()[2], "mira/planner: @mira slow");
}

#[tokio::test]
async fn a_file_works_however_it_was_saved() {
    let text = "[[users]]\nhandle = ' @Mira '\nname = 'Míra'\n[[agents]]\nhandle = 'MIRA/Planner'
        [[rooms]]\ntitle = ' Ops '\nmembers = ['mira', '@mira/planner']
        [[faults]]\nkind = 'Throttle'\nretry_after = 7\nmethod = 'get'\nchance = 1\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let folder = tempfile::tempdir().unwrap();
    let (path, mut room_ids) = (folder.path().join("world.toml"), Vec::new());
    for bytes in [text.into(), windows, utf16] {
        fs::write(&path, bytes).unwrap();
        let scene = Scene::new().await;
        let world = scene.band.load(&WorldFile::read(&path).unwrap());
        assert_eq!([world.user.name(), world.agent.key()], ["Míra", "band_a_sandbox_mira_planner"]);
        assert_eq!(world.rooms[0].members(), ["mira", "mira/planner"]);
        let mira = scene.client(&world.user);
        assert_eq!(mira.get("profile").await.header("retry-after"), Some("7"));
        mira.post("chats", json!({ "chat": {} })).await.data();
        room_ids.push(world.rooms[0].id().to_owned());
    }
    assert!(room_ids.iter().all(|id| *id == room_ids[0]));

    fs::write(&path, vec![b' '; (8 << 20) + 1]).unwrap();
    assert_eq!(WorldFile::read(&path).unwrap_err().to_string(), "it is larger than 8 MiB");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    // Each follows `SMALL`, and its mistake is on its last line.
    let cases = [
        ("dealy_ms = 1", "unknown field `dealy_ms`"),
        ("[[room]]", "unknown field `room`"),
        ("name = Planner", "must be quoted"),
        ("[[users]]", "missing field `handle`"),
        ("delay_ms = 1", "needs `answers`"),
        ("name = ' '", "`name` is blank"),
        ("key = 'a; b'", "a key is made of"),
        ("key = 'band_u_sandbox_mira'", "someone else's"),
        ("[[users]]\nhandle = 'Mira'", "\"mira\" is listed twice"),
        ("[[users]]\nhandle = 'mira/x'", "not a user's handle"),
        ("[[agents]]\nhandle = 'tester'", "not an agent's handle"),
        ("[[agents]]\nhandle = 'bo/tester'", "\"bo\", who owns"),
        ("[[rooms]]\ntitle = 'A'\nmembers = []", "at least the room's owner"),
        ("[[rooms]]\ntitle = 'A'\nmembers = ['mira',\n'mira/plannr']", "\"mira/plannr\" is not in"),
        ("[[rooms]]\ntitle = 'A'\nmembers = ['mira']\nid = 'a/b'", "a room's id"),
        ("[[faults]]\nkind = 'explode'", "unknown fault \"explode\""),
        ("[[faults]]\nkind = 'hold'", "only a program"),
        ("[[faults]]\nkind = 'status'", "needs `status`"),
        ("[[faults]]\nkind = 'status'\nstatus = 99", "200 to 599"),
        ("[[faults]]\nkind = 'hang_up'\nstatus = 503", "takes no `status`"),
        ("[[faults]]\nkind = 'hang_up'\nmethod = 'GTE'", "unknown method"),
        ("[[faults]]\nkind = 'lose_push'\nmethod = 'POST'", "is an event"),
        ("[[faults]]\nkind = 'hang_up'\nchance = 50", "from 0 to 1"),
    ];
    for (more, cause) in cases {
        let text = format!("{SMALL}{more}");
        let error = text.parse::<WorldFile>().unwrap_err().to_string();
        let line = format!("line {}: ", text.lines().count());
        assert!(error.starts_with(&line) && error.contains(cause), "{more}: {error}");
    }
    assert!("".parse::<WorldFile>().unwrap_err().to_string().contains("[[users]]"));
}

#[tokio::test]
async fn a_damaged_file_loads_or_names_one_of_its_lines() {
    let (band, mut dice) = (Sandbox::start().await.unwrap(), fastrand::Rng::with_seed(11));
    for _ in 0..500 {
        let mut text: Vec<char> = example().chars().collect();
        let place = dice.usize(..text.len() - 8);
        text.splice(
            place..place + dice.usize(..8),
            dice.choice(['é', '"', '/', '@', '[', '\n', '0']),
        );
        let text = String::from_iter(text);
        match text.parse::<WorldFile>() {
            Ok(world) => assert!(band.load(&world).agent.handle().contains('/')),
            Err(band_mcp_sandbox::WorldError::Invalid { line, .. }) => {
                assert!((1..=text.lines().count() + 1).contains(&line));
            }
            Err(error) => panic!("{error}"),
        }
    }
}
