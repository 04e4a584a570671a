//! Messages and events: the rules for them, and how they are stored.

use serde_json::json;

use crate::client::{Scene, event};

#[tokio::test]
async fn a_message_that_breaks_a_mention_rule_is_not_stored() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let (dana, bo) = (scene.dana.id(), scene.band.user("bo"));
    let cases = [
        (json!([]), "mentions_required"),
        (json!([{ "id": dana, "kind": "reference" }]), "mentions_required"),
        (json!([{ "id": scene.scout.id() }]), "cannot_mention_self"),
        (json!([{ "id": dana }, { "handle": "dana" }]), "duplicate_mentions"),
        (json!([{ "id": bo.id(), "handle": "dana" }]), "mentioned_participant_not_in_room"),
        (json!([{ "handle": "bo" }]), "handle_not_found"),
        (json!([{ "name": "Dana" }]), "mention_missing_identifier"),
        (json!([{ "id": dana, "kind": "shout" }]), "invalid_mention_kind"),
        (json!([{ "id": dana, "kind": null }]), "invalid_mention_kind"),
    ];
    for (mentions, token) in cases {
        let body = json!({ "message": { "content": "Hi", "mentions": mentions } });
        let reply = scout.post("messages", body).await;
        assert_eq!((reply.status, &reply.json["error"]["message"]), (422, &json!(token)));
    }
    let body = json!({ "message": { "content": "Hi", "mentions": [{ "id": 7 }] } });
    scout.post("messages", body).await.refused(422, "\"/message/mentions/0/id\"");
    assert!(scene.room.messages().is_empty());
}

#[tokio::test]
async fn a_body_that_does_not_fit_is_named() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    scout.post("messages", json!({})).await.refused(422, "\"/message\"");
    let no_content = json!({ "message": { "mentions": [] } });
    scout.post("messages", no_content).await.refused(422, "\"/message/content\"");
    scout.send(scout.request("POST", "messages").body("{\"message")).await.refused(400, "not JSON");
}

#[tokio::test]
async fn content_must_be_visible_and_within_the_limit_in_bytes() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let longest = "é".repeat(524_288 / 2);
    for content in ["", " \n", "\u{200b}", &format!("{longest}!")] {
        scout.say(content, &scene.dana).await.refused(422, "content");
    }
    for content in ["👍", "?", &longest] {
        scout.say(content, &scene.dana).await.data();
    }
}

#[tokio::test]
async fn mentions_are_rewritten_in_turn_as_the_request_spells_them() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let (d, e) = (scene.dana.id(), scene.echo.id());
    let dana = json!({ "id": d, "handle": "dana", "name": "Dana" });
    let echo = json!({ "id": e, "handle": "dana/echo", "name": "Echo" });
    let cases = [
        ("Hi", json!([dana, echo]), "<e> <d> Hi"),
        ("@dana/echo @dana", json!([echo, dana]), "<e> <d>"),
        ("@dana/echo hi", json!([dana, echo]), "<e> <d>/echo hi"),
        ("me@dana @danas @Dana", json!([dana]), "me<d> <d>s @Dana"),
        ("@Dana @DANA", json!([dana]), "<d> @DANA"),
        ("<d> @dana", json!([dana]), "<d> @dana"),
        ("@dana @Dana", json!([{ "id": d }]), "<d> @dana @Dana"),
        ("@boss", json!([{ "id": d, "username": "boss" }]), "<d>"),
        ("Hi", json!([dana, { "id": e, "kind": "reference" }]), "<d> Hi"),
    ];
    let marked =
        |text: &str| text.replace("<d>", &format!("@[[{d}]]")).replace("<e>", &format!("@[[{e}]]"));
    for (sent, mentions, stored) in cases {
        let body = json!({ "message": { "content": marked(sent), "mentions": mentions } });
        scout.post("messages", body).await.data();
        assert_eq!(scene.room.messages().pop().unwrap().content, marked(stored), "{sent}");
    }
}

#[tokio::test]
async fn an_arranged_post_marks_a_mention_where_it_is_named_or_else_in_front() {
    let scene = Scene::new().await;
    let (dana, echo) = (format!("@[[{}]]", scene.dana.id()), format!("@[[{}]]", scene.echo.id()));
    let cases = [
        ("Shipped".to_owned(), format!("{dana} {echo} Shipped")),
        ("Ask @dana/echo.".to_owned(), format!("{dana} Ask {echo}.")),
        ("@DANA, meet @Echo".to_owned(), format!("{dana}, meet {echo}")),
        ("me@dana and @danas @é".to_owned(), format!("{dana} {echo} me@dana and @danas @é")),
        (format!("Over to {echo}"), format!("{dana} Over to {echo}")),
    ];
    for (sent, stored) in cases {
        scene.room.post(&scene.scout, &sent, [&scene.dana, &scene.echo]);
        assert_eq!(scene.room.messages().pop().unwrap().content, stored);
    }
    assert_eq!(scene.room.transcript()[1], "dana/scout: @dana Ask @dana/echo.");
}

#[tokio::test]
async fn a_reference_names_someone_without_delivering() {
    let scene = Scene::new().await;
    let mentions = json!([{ "handle": "dana" }, { "id": scene.echo.id(), "name": "Echo", "kind": "reference" }]);
    let body = json!({ "message": { "content": "Thank @Echo", "mentions": mentions } });
    let receipt = scene.inside(&scene.scout).post("messages", body).await.data();

    assert_eq!(
        receipt["recipients"],
        json!([{ "id": scene.dana.id(), "handle": "dana", "name": "Dana" }])
    );
    assert_eq!(scene.room.transcript(), ["dana/scout: @dana Thank @dana/echo"]);
    assert!(scene.inside(&scene.echo).get("context").await.each("id").is_empty());
}

#[tokio::test]
async fn an_event_is_stored_within_its_limits() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let padded = |bytes: usize| json!({ "p": "x".repeat(bytes - r#"{"p":""}"#.len()) });
    let (longest, none) = ("é".repeat(16_384), json!(null));

    scout.post("events", event("text", "Hi", &none)).await.refused(422, "message_type");
    scout.post("events", event("thought", " ", &none)).await.refused(422, "content");
    scout
        .post("events", event("thought", &format!("{longest}!"), &none))
        .await
        .refused(422, "16384");
    scout.post("events", event("thought", "Hm", &padded(65_537))).await.refused(422, "65536");
    let id = scout.post("events", event("tool_call", &longest, &padded(65_536))).await.id();

    let [stored] = scene.room.messages().try_into().unwrap();
    assert_eq!(
        [stored.id.as_str(), &stored.sender, &stored.kind],
        [&id, "dana/scout", "tool_call"]
    );
    assert_eq!(stored.metadata, padded(65_536));
    assert!(scene.room.transcript().is_empty());
}

#[tokio::test]
async fn attention_needs_a_kind_and_real_references() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let raise = async |metadata| scout.post("events", event("attention", "Look", &metadata)).await;
    let text = scene.room.post(&scene.dana, "Hi", [&scene.scout]);

    raise(json!({})).await.refused(422, "kind");
    raise(json!({ "kind": "review", "task_id": text })).await.refused(422, "task_id");
    raise(json!({ "kind": "review", "resolves": text })).await.refused(422, "resolves");
    let question = raise(json!({ "kind": "question", "blocking": true })).await.id();
    raise(json!({ "kind": "assumption", "resolves": question })).await.data();
}
