//! Mounted servers' tools, as ordinary registrations.

use std::{collections::HashSet, pin::pin, time::Duration};

use band_mcp_engine::{BuildError, Call, Context, Effect, Engine, Reply, Tool};
use futures::{FutureExt, StreamExt};
use proptest::prelude::*;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{answer, echo, engine, failure, names, result, room, schema, seeded, stuck};

const SECOND: Duration = Duration::from_secs(1);

/// Tools that answer with the name that their own server gave them.
fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Tool> {
    let tool = |name: &str| {
        let reply = Reply::text(name);
        let run = move |_, _: Context| std::future::ready(Ok(reply.clone()));
        Tool::from_schema(name, "Says its name.", Effect::Reads, &json!({}), run)
    };
    names.into_iter().map(tool).collect()
}

/// Each listed name, with the tool that answers to it.
fn routes(engine: &Engine) -> Vec<(String, String)> {
    let route = |name: String| (name.clone(), answer(engine, &name, ()).result().to_owned());
    names(engine).into_iter().map(route).collect()
}

#[test]
fn names_are_made_safe_and_a_plain_name_or_one_of_ours_is_never_displaced() {
    let engine = engine(named(["docs__own"]));
    let mount = engine.mount("docs").unwrap();

    mount.up(named(["get.page", "get_page", "own", "größe", &"long".repeat(20), "get_page"]));

    let listed = [
        "docs__own",
        "docs__get_page",
        "docs__longlonglonglonglonglonglonglonglongl_375d5688",
        "docs__own_39c56018",
        "docs__get_page_1b81dfc5",
        "docs__gr__e",
    ];
    assert_eq!(names(&engine), listed);
    assert_eq!(answer(&engine, "docs__get_page", ()).result(), "get_page");
    assert_eq!(answer(&engine, "docs__own", ()).result(), "docs__own");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn names_are_safe_unique_and_independent_of_the_order_of_a_listing(
        server in "[a-c.é ]{1,4}|s{60}",
        tools in prop::collection::hash_set("(t{50})?[ab._é]{0,3}", 0..12),
    ) {
        let tools: Vec<_> = tools.iter().map(String::as_str).collect();
        let engine = engine([]);
        let mount = engine.mount(&server).unwrap();
        mount.up(named(tools.iter().copied()));
        let forwards = routes(&engine);
        mount.up(named(tools.iter().copied().rev()));

        prop_assert_eq!(&routes(&engine), &forwards);
        let reached: HashSet<_> = forwards.iter().map(|(_, tool)| tool.as_str()).collect();
        prop_assert_eq!(reached, tools.into_iter().collect());
        for (name, _) in &forwards {
            let safe = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            prop_assert!(safe && name.len() <= 52, "{}", name);
        }
    }
}

#[test]
fn the_filter_sees_a_mounted_tools_listed_name_and_effect() {
    let keep = |tool: &band_mcp_engine::ToolInfo| {
        tool.effect == Effect::Reads && &*tool.name != "docs__secret"
    };
    let engine = Engine::builder("band", ()).filter(keep).build().unwrap();
    let mount = engine.mount("docs").unwrap();

    mount.up(named(["public", "secret"]).into_iter().chain([stuck()]).collect());

    assert_eq!(names(&engine), ["docs__public"]);
    assert!(failure(&answer(&engine, "docs__secret", ())).starts_with("Unknown tool"));
}

#[test]
fn a_mounted_tool_gets_no_injection_alias_or_pin() {
    let text = json!({"type": "string"});
    let own = json!({"type": "object", "properties": {"chat_id": text, "room_id": text}});
    let engine = engine([]);
    let mount = engine.mount("chat").unwrap();
    mount.up(vec![echo("send", &own)]);

    for handle in [engine.with_room_on_every_tool(), engine.pinned(room("deck"))] {
        assert_eq!(schema(&handle, "chat__send"), own);
        for arguments in [json!({}), json!({"chat_id": "theirs"}), json!({"room_id": "theirs"})] {
            let reply = answer(&handle, "chat__send", arguments.clone());
            assert_eq!((result(&reply), reply.content.len()), (arguments, 1));
        }
    }
}

#[test]
fn a_server_comes_and_goes_and_only_visible_changes_are_announced() {
    let engine = engine([]);
    let mut changes = pin!(engine.tool_changes());
    let mut announced = || changes.next().now_or_never().is_some();
    let is_up = || engine.mounts()[0].up;

    let mount = engine.mount("docs").unwrap();
    assert_eq!(engine.mount("docs").unwrap_err(), BuildError::DuplicateServer("docs".into()));
    assert!(!is_up() && !announced());

    mount.up(named(["a", "b"]));
    assert!(is_up() && announced());

    mount.down();
    assert!(!is_up() && !announced());
    assert_eq!(names(&engine), ["docs__a", "docs__b"]);
    assert!(failure(&answer(&engine, "docs__c", ())).contains("`docs` is not connected"));

    mount.up(named(["b", "a"]));
    assert!(is_up() && !announced());

    drop(mount);
    assert!(announced() && names(&engine).is_empty() && engine.mounts().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_first_listing_waits_for_every_server_but_only_ten_seconds() {
    let (engine, began) = (engine([]), Instant::now());
    let (quick, _silent) = (engine.mount("quick").unwrap(), engine.mount("silent").unwrap());
    quick.up(named(["a"]));

    engine.settled().await;

    assert_eq!(began.elapsed(), 10 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn an_early_call_waits_for_its_own_server_and_for_no_other() {
    for server in ["docs".to_owned(), "long".repeat(20)] {
        let (engine, began) = (engine([]), Instant::now());
        let rehearsal = engine.mount(&server).unwrap();
        rehearsal.up(named(["find"]));
        let find = names(&engine).remove(0);
        drop(rehearsal);
        let (docs, _silent) = (engine.mount(&server).unwrap(), engine.mount("silent").unwrap());

        assert!(engine.call(Call::new("typo", ())).await.is_error);
        let early = tokio::spawn(engine.call(Call::new(find, ())));
        sleep(SECOND).await;
        docs.up(named(["find"]));

        assert_eq!(early.await.unwrap().result(), "find");
        assert_eq!(began.elapsed(), SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_its_server_ends_when_cancelled_or_closed() {
    let (engine, began) = (engine([]), Instant::now());
    let _silent = engine.mount("silent").unwrap();
    let call = || Call::new("silent__find", ());

    let cancelled = engine.call(call().cancel_on(sleep(SECOND))).await;
    let closed = engine.call(call().close_on(sleep(SECOND), 5 * SECOND)).await;

    assert!(cancelled.is_error && failure(&closed).contains("`silent` is not connected"));
    assert_eq!(began.elapsed(), 2 * SECOND);
}

#[test]
fn a_filter_allows_and_denies_by_either_spelling_of_a_name() {
    for (name, allows) in
        [("1p__rm", false), ("_1p__rm", false), ("1p__ls", true), ("_1p__ls", true)]
    {
        let builder = Engine::builder("band", ());
        let engine = builder.filter(move |tool| (&*tool.name == name) == allows).build().unwrap();
        let mount = engine.mount("1p").unwrap();
        mount.up(named(["ls", "rm"]));

        assert_eq!(names(&engine), ["_1p__ls"], "{name}");
        assert_eq!(answer(&engine, "1p__ls", ()).result(), "ls");
        assert!(answer(&engine, "1p__rm", ()).is_error);
    }
}
