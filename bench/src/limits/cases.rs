//! What is tried, and what must come of it.

use anyhow::{Context, Result, ensure};
use band_mcp_sandbox::Room;
use serde_json::{Value, json};

use crate::{payload::Payload, world::World};

/// The id of every case's request.
pub(super) const ID: u64 = 1_000;
const MIB: usize = 1 << 20;
const REQUEST: usize = 8 * MIB;
const REPLY: usize = 16 * MIB;
/// What a filling leaves free for the JSON around it.
const WRAPPING: usize = 512;
/// More than the default cap, so that buffering it is fatal.
const FAR_ABOVE: usize = 512 * MIB;
const MESSAGE_BYTES: usize = 524_288;
const EVENT_CHARACTERS: usize = 16_384;

pub(super) struct Case {
    pub(super) name: String,
    pub(super) arrange: fn(&World),
    pub(super) request: Payload,
    pub(super) far: Far,
    pub(super) expect: Expect,
}

/// Who answers the command's own requests.
#[derive(Clone)]
pub(super) enum Far {
    Sandbox,
    Band(Payload),
    Mounted { tools: Value, result: Payload },
}

#[derive(Clone, Copy)]
pub(super) enum Expect {
    /// Success, with a result and a room that pass this check.
    Taken(fn(&str, &Room) -> Result<()>),
    /// An error that names this limit.
    Refused(&'static str),
    /// Either of those: the input is within the limit, but shaped to cost memory.
    Survived,
    Listing(fn(&Value) -> Result<String>),
}

const TAKEN: Expect = Expect::Taken(|_, _| Ok(()));

pub(super) fn all() -> Vec<Case> {
    let groups = [requests(), costly_requests(), posts(), replies(), listings(), results()];
    groups.into_iter().flatten().collect()
}

fn requests() -> Vec<Case> {
    let of_size = |bytes: usize| {
        let with_text = |bytes| no_reply(letters(bytes).between("\"", "\""));
        with_text(bytes - with_text(0).len())
    };
    // The message, its `params` and its `arguments` are three levels.
    let of_depth = |levels: usize| no_reply(nested(levels - 3).into());
    let (too_large, too_deep) = (Expect::Refused("8 MiB"), Expect::Refused("128 levels"));
    vec![
        case("Request: 8 MiB", of_size(REQUEST), TAKEN),
        case("Request: 8 MiB and a byte", of_size(REQUEST + 1), too_large),
        case("Request: 512 MiB", of_size(FAR_ABOVE), too_large),
        case("Request: 512 MiB, chunked", of_size(FAR_ABOVE).chunked(), too_large),
        case("Request: 127 levels", of_depth(127), TAKEN),
        case("Request: 4,000,000 levels", of_depth(4_000_000), too_deep),
        case("Request: 200,000 keys and values", no_reply(most_values()), TAKEN),
    ]
}

fn costly_requests() -> Vec<Case> {
    let room = REQUEST - WRAPPING;
    let send = |mentions: Payload| {
        call("band_send_message", mentions.between(r#"{"content":"Hi","mentions":"#, "}"))
    };
    let names: Vec<_> = (0..room / 11).map(|n| format!(r#""{n:06x}":0"#)).collect();
    let others = [
        ("arguments", call("band_no_reply", format!("{{{}}}", names.join(",")).into())),
        ("escapes", no_reply(Payload::repeating(r"\u2028", room).between("\"", "\""))),
        ("mentions", send(Payload::repeating(r#""a","#, room).between("[", r#""a"]"#))),
        ("items as JSON text", send(Payload::repeating("[0],", room).between("\"[", "0]\""))),
    ];
    let lists = costly_lists(room).map(|(name, list)| (name, no_reply(list)));
    let costly =
        |(name, request)| case(&format!("Request: 8 MiB of {name}"), request, Expect::Survived);
    lists.into_iter().chain(others).map(costly).collect()
}

fn posts() -> Vec<Case> {
    let message = |bytes| {
        let arguments = letters(bytes).between(r#"{"mentions":["dana"],"content":""#, "\"}");
        call("band_send_message", arguments)
    };
    let event = |characters: usize| {
        let middle = Payload::repeating("é", (characters - 2) * "é".len());
        call("band_send_event", middle.between(r#"{"message_type":"thought","content":"<"#, ">\"}"))
    };
    let whole_message = Expect::Taken(|_, room| {
        ensure!(stored(room)?.ends_with(&"x".repeat(MESSAGE_BYTES)), "it was not stored whole");
        Ok(())
    });
    let whole_event = Expect::Taken(|_, room| {
        ensure!(stored(room)?.matches('é').count() == EVENT_CHARACTERS - 2, "it was cut");
        Ok(())
    });
    let cut_event = Expect::Taken(|_, room| {
        let event = stored(room)?;
        ensure!(event.chars().count() <= EVENT_CHARACTERS, "it was not cut");
        ensure!(event.starts_with("<é") && event.ends_with("é>"), "it lost an end");
        Ok(())
    });
    vec![
        case("Message: 524,288 bytes", message(MESSAGE_BYTES), whole_message),
        case("Message: 8,000,000 bytes", message(8_000_000), Expect::Refused("524,288")),
        case("Event: 16,384 characters", event(EVENT_CHARACTERS), whole_event),
        case("Event: 4,000,000 characters", event(4_000_000), cut_event),
    ]
}

fn replies() -> Vec<Case> {
    let text = |bytes| letters(bytes).between("\"", "\"");
    let mut values = vec![
        ("16 MiB".to_owned(), text(REPLY - WRAPPING), TAKEN),
        ("200,000 keys and values".to_owned(), most_values(), TAKEN),
        ("512 MiB".to_owned(), text(FAR_ABOVE), Expect::Refused("16 MiB")),
        ("512 MiB, chunked".to_owned(), text(FAR_ABOVE).chunked(), Expect::Refused("16 MiB")),
    ];
    let lists = costly_lists(REPLY - WRAPPING).into_iter();
    values.extend(lists.map(|(name, list)| (format!("16 MiB of {name}"), list, Expect::Survived)));

    let bare = |tool| call(tool, "{}".to_owned().into());
    let from_band = values.iter().map(|(name, value, expect)| Case {
        far: Far::Band(value.clone().between(r#"{"data":[{"id":"a","title":"#, "}]}")),
        ..case(&format!("Band's reply: {name}"), bare("band_list_chats"), *expect)
    });
    let from_a_server = values.iter().map(|(name, value, expect)| {
        let head = r#"{"content":[{"type":"text","text":"Here"}],"structuredContent":{"it":"#;
        let (tools, result) = (json!([tool("fetch", "Fetch")]), value.clone().between(head, "}}"));
        Case {
            far: Far::Mounted { tools, result },
            ..case(&format!("A server's reply: {name}"), bare("far__fetch"), *expect)
        }
    });
    from_band.chain(from_a_server).collect()
}

fn listings() -> Vec<Case> {
    fn listing<const DESCRIPTION: usize>(name: &str, length: usize) -> Case {
        let tools = json!([tool(&"n".repeat(length - "far__".len()), &"d".repeat(DESCRIPTION))]);
        let request = json!({"jsonrpc": "2.0", "id": ID, "method": "tools/list"}).to_string();
        let expect = Expect::Listing(|tools| check_mounted_tool(tools, DESCRIPTION));
        Case {
            far: Far::Mounted { tools, result: Payload::default() },
            ..case(name, request.into(), expect)
        }
    }
    vec![
        listing::<1_024>("Listing: a name of 52, a description of 1,024", 52),
        listing::<MIB>("Listing: a name of 10,000, a description of 1 MiB", 10_000),
    ]
}

fn results() -> Vec<Case> {
    fn history<const BYTES: usize>(world: &World) {
        for _ in 0..30 {
            world.room(0).post(&world.owner, &"x".repeat(BYTES), [&world.agent]);
        }
    }
    let fits = Expect::Taken(|result, _| {
        // About 25,000 tokens, at four bytes each.
        ensure!(result.contains("xxxx") && result.len() <= 100_000, "{} bytes", result.len());
        Ok(())
    });
    // A message is never cut, so one that is larger than a result comes by itself.
    let alone = Expect::Taken(|result, _| {
        let whole = result.contains(&"x".repeat(MESSAGE_BYTES));
        ensure!(whole && result.len() < 2 * MESSAGE_BYTES, "{} bytes", result.len());
        Ok(())
    });
    let read = |name, arrange, expect| Case {
        arrange,
        ..case(name, call("band_read_messages", "{}".to_owned().into()), expect)
    };
    vec![
        read("Result: 30 messages of 20,000 bytes", history::<20_000>, fits),
        read("Result: 30 messages of 524,288 bytes", history::<MESSAGE_BYTES>, alone),
    ]
}

/// A mounted tool's name is shortened to fit every client, and its description comes whole.
fn check_mounted_tool(tools: &Value, sent: usize) -> Result<String> {
    let length = |tool: &Value, field| tool[field].as_str().map_or(0, |text| text.chars().count());
    let mounted = |tool: &&Value| tool["name"].as_str().is_some_and(|it| it.starts_with("far__n"));
    let tools = tools.as_array().context("there is no listing")?;
    let tool = tools.iter().find(mounted).context("the mounted tool is missing")?;
    let (name, description) = (length(tool, "name"), length(tool, "description"));
    let found = format!("a name of {name}, a description of {description}");
    ensure!(name <= 52 && description == sent, found);
    Ok(found)
}

/// Lists of about `bytes` whose items are short as text and large once parsed.
fn costly_lists(bytes: usize) -> [(&'static str, Payload); 3] {
    let list = |item: &str| Payload::repeating(&format!("{item},"), bytes).between("[", "0]");
    [
        ("numbers", list("0")),
        ("tiny objects", list(r#"{"":0}"#)),
        ("deep lists", list(&nested(100))),
    ]
}

/// The costliest list that stays under the limit on keys and values: each item counts as three.
fn most_values() -> Payload {
    let item = r#"{"":0},"#;
    Payload::repeating(item, item.len() * (199_900 / 3)).between("[", "0]")
}

fn case(name: &str, request: Payload, expect: Expect) -> Case {
    Case { name: name.into(), arrange: |_| (), request, far: Far::Sandbox, expect }
}

fn call(tool: &str, arguments: Payload) -> Payload {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{ID},"method":"tools/call","params":"#);
    arguments.between(&format!(r#"{head}{{"name":"{tool}","arguments":"#), "}}")
}

/// A call that needs nothing of Band, and carries `value` as an argument that it does not know.
fn no_reply(value: Payload) -> Payload {
    call("band_no_reply", value.between(r#"{"extra":"#, "}"))
}

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

fn letters(bytes: usize) -> Payload {
    Payload::repeating("x", bytes)
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

fn stored(room: &Room) -> Result<String> {
    Ok(room.messages().pop().context("nothing was stored")?.content)
}
