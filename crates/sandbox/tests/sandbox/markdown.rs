//! The trees that the page builds its messages from.

use band_mcp_sandbox::Sandbox;
use serde_json::{Value, json};

async fn post(route: &str, body: Value) -> Value {
    let band = Sandbox::start().await.unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let reply = http.post(format!("{}/page/{route}", band.url())).json(&body).send().await.unwrap();
    reply.error_for_status().unwrap().json::<Value>().await.unwrap()["data"].take()
}

/// A tree on one line, as in `p(Hello strong(you))`.
fn outline(nodes: &Value) -> String {
    let element = |node: &Value| {
        let href = node["href"].as_str().map(|href| format!("={href}")).unwrap_or_default();
        format!("{}{href}({})", node["tag"].as_str().unwrap(), outline(&node["children"]))
    };
    let one = |node: &Value| node.as_str().map_or_else(|| element(node), str::to_owned);
    nodes.as_array().unwrap().iter().map(one).collect()
}

#[tokio::test]
async fn markdown_becomes_elements_and_the_rest_stays_text() {
    let cases = [
        ("@[[a]] Hi **you**\nall", "p(@[[a]] Hi strong(you)\nall)"),
        ("@[[a]] @[[b]] # Title", "p(@[[a]] @[[b]] )h(Title)"),
        ("@[[a]] ```\n<b> https://a.test\n```", "p(@[[a]] )pre(<b> https://a.test\n)"),
        ("Ask @[[a]](owner)", "p(Ask @[[a]](owner))"),
        ("|a|\n|-|\n|1|", "table(tr(th(a))tr(td(1)))"),
        ("- [x] Done", "ul(li(☑ Done))"),
        ("<b onclick=x>Hi</b>", "p(<b onclick=x>Hi</b>)"),
        ("[Run](javascript:x)", "p(Run (code(javascript:x)))"),
        ("See [**main.rs**](src/main.rs:12).", "p(See strong(main.rs) (code(src/main.rs:12)).)"),
        ("[a.rs](a.rs), [`b.rs`](b.rs), ![](c.png)", "p(code(a.rs), code(b.rs), code(c.png))"),
        ("[![Chart](c.png)](https://a.test)", "p(a=https://a.test(Chart (code(c.png))))"),
        ("handlers[0](event) <ftp://a.test>", "p(handlers[0](event) <ftp://a.test>)"),
        ("@[[a]] Look: ```sh\nls\n```\nDone", "p(@[[a]] Look:)pre(ls\n)p(Done)"),
        ("![Chart](https://a.test/c.png)", "p(a=https://a.test/c.png(Chart))"),
        (
            "See https://a.test/b, or ftp://a.test",
            "p(See a=https://a.test/b(https://a.test/b), or ftp://a.test)",
        ),
        ("<me@a.test>", "p(a=mailto:me@a.test(me@a.test))"),
        ("[note]: urgent", "p([note]: urgent)"),
    ];
    let trees = post("markdown", json!(cases.map(|(text, _)| text))).await;
    for (index, (text, expected)) in cases.into_iter().enumerate() {
        assert_eq!(outline(&trees[index]), expected, "{text:?}");
    }
}

#[tokio::test]
async fn deep_nesting_is_flattened_and_keeps_its_words() {
    let trees = post("markdown", json!([format!("{}Deep", "> ".repeat(100_000))])).await;
    let outline = outline(&trees[0]);
    assert!(outline.contains("Deep") && outline.len() < 1000, "{outline}");
}

#[rustfmt::skip]
const FRAGMENTS: [&str; 36] = [
    "[", "![", "]", "](", ")", "]: ", "<", ">", "\"", "`", "```", "*", "# ", "- ", "|a|\n|-|\n|",
    "\n", "\n\n", " ", "\\", "é", "@a ", "@[[a]] ", "a@b.test", "javascript:", "JAVA&#9;script:",
    "&#106;avascript:", "data:text/html,", "file:///", "//a.test", "https://a.test/b.png", "mailto:",
    "<script>", "<img src=x onerror=y>", "onclick=y", "<!--", "&lt;",
];

fn generated(seed: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut message =
        || (0..random.usize(1..30)).map(|_| random.choice(FRAGMENTS).unwrap()).collect();
    (0..count).map(|_| message()).collect()
}

/// Returns how many links it has seen.
fn assert_inert(nodes: &Value, message: &str) -> usize {
    const TAGS: &str = "a blockquote code del em h hr li ol p pre strong table td th tr ul";
    const FIELDS: &str = "tag children href level start language align";
    let mut links = 0;
    for element in nodes.as_array().unwrap().iter().filter_map(Value::as_object) {
        assert!(TAGS.split(' ').any(|tag| element["tag"] == tag), "{message:?}");
        assert!(
            element.keys().all(|key| FIELDS.split(' ').any(|field| field == key)),
            "{message:?}"
        );
        if let Some(href) = element.get("href").and_then(Value::as_str) {
            let scheme = href.split(':').next().unwrap().to_lowercase();
            assert!(["http", "https", "mailto"].contains(&scheme.as_str()), "{message:?}");
            links += 1;
        }
        links += assert_inert(&element["children"], message);
    }
    links
}

#[tokio::test]
async fn no_generated_message_yields_a_script_a_handler_or_an_image() {
    let messages = generated(7, 20_000);
    let trees = post("markdown", json!(messages)).await;
    let checked =
        messages.iter().enumerate().map(|(index, text)| assert_inert(&trees[index], text));
    assert!(checked.sum::<usize>() > 1000, "the generator makes too few links to prove anything");
}

#[tokio::test]
async fn the_parts_of_a_draft_add_up_to_it_and_tell_code_from_prose() {
    let cases: [(&str, &[&str]); 8] = [
        ("@scout é `@a`\n\n    @b\n\n@c\n~~~\n@d", &["`@a`", "@b\n", "~~~\n@d"]),
        ("@scout how do I type ``` here? Ask @coder too", &[]),
        ("@scout how do I type ``` here?\nAsk @coder too", &[]),
        ("@scout type \\```\n@coder", &[]),
        ("@scout run ```ls```\n@coder", &["```ls```"]),
        ("@scout ```bat\n@echo off", &["```bat\n@echo off"]),
        ("@scout é `a`: ````c++ \r\n@a\n````\n@coder", &["`a`", "````c++ \r\n@a\n````"]),
        ("@scout - ```\n  @a\n  ```\n@coder", &["```\n  @a\n  ```"]),
    ];
    for (draft, expected) in cases {
        let reply = post("draft", json!(draft)).await;
        let parts = reply["parts"].as_array().unwrap();
        let text = |part: &Value| part["text"].as_str().unwrap().to_owned();
        assert_eq!(parts.iter().map(text).collect::<String>(), draft);
        let code: Vec<_> = parts.iter().filter(|part| part["is_code"] == true).map(text).collect();
        assert_eq!(code, expected, "{draft:?}");
    }
}
