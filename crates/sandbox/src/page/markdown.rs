//! Turns a message into a tree of the few elements that the page may show.
//!
//! The page builds its elements from that tree and never parses markup, so whatever is not an
//! [`Element`] here reaches the reader as text.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};
use serde::Serialize;

use super::{
    links::{DeadLink, is_allowed},
    prose::{events, sections, split_off_mentions},
};

/// Deeper elements lose their own formatting, so that no message can exhaust a stack.
const DEEPEST: usize = 24;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Text(String),
    Element {
        #[serde(flatten)]
        element: Element,
        children: Vec<Node>,
    },
}

/// Each is named after the HTML element that shows it.
#[derive(Serialize)]
#[serde(tag = "tag", rename_all = "lowercase")]
pub(super) enum Element {
    A { href: String },
    Blockquote,
    Code,
    Del,
    Em,
    H { level: u8 },
    Hr,
    Li,
    Ol { start: u64 },
    P,
    Pre { language: String },
    Strong,
    Table,
    Td { align: &'static str },
    Th { align: &'static str },
    Tr,
    Ul,
}

pub(super) fn render(message: &str) -> Vec<Node> {
    let (mentions, text) = split_off_mentions(message);
    let mut blocks: Vec<_> = sections(text).into_iter().flat_map(blocks_of).collect();
    if !mentions.is_empty() {
        let mentions = Node::Text(mentions.to_owned());
        match blocks.first_mut() {
            Some(Node::Element { element: Element::P, children }) => children.insert(0, mentions),
            _ => blocks.insert(0, Node::Element { element: Element::P, children: vec![mentions] }),
        }
    }
    blocks
}

fn blocks_of(text: &str) -> Vec<Node> {
    let mut builder = Builder::default();
    let mut events = events(text);
    while let Some((event, range)) = events.next() {
        match DeadLink::of(&event, &text[..range.start], &text[range.clone()]) {
            None => builder.take(event),
            Some(DeadLink::Labelled(path)) => builder.endings.push(Ending::Path(path)),
            Some(DeadLink::Bare(path)) => {
                builder.code(path);
                skip_element(&mut events);
            }
            Some(DeadLink::Accidental) => {
                builder.text(&text[range]);
                skip_element(&mut events);
            }
        }
    }

    // Markdown hides a line such as `[note]: urgent`, which it takes for a link's definition.
    let definitions = events.reference_definitions().iter();
    let mut hidden: Vec<_> = definitions.map(|(_, definition)| definition.span.clone()).collect();
    hidden.sort_by_key(|range| range.start);
    for range in hidden {
        builder.add(Element::P, vec![Node::Text(text[range].to_owned())]);
    }
    builder.blocks
}

/// Reads on to the end of the element that has just started.
fn skip_element<'a>(events: impl Iterator<Item = (Event<'a>, Range<usize>)>) {
    let mut depth = 1;
    for (event, _) in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 1 => return,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Node>,
    /// The elements that have started and not ended, outermost first, with their children so far.
    open: Vec<(Element, Vec<Node>)>,
    /// One for each tag that has started and not ended.
    endings: Vec<Ending>,
    columns: Vec<Alignment>,
    is_in_table_head: bool,
}

/// What the end of a tag brings.
enum Ending {
    /// The last element in `open` is complete.
    Element,
    /// This path follows the label of a [`DeadLink`].
    Path(String),
    Nothing,
}

impl Builder {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::Code(code) => self.code(code.into_string()),
            // In a chat, a new line is meant as one.
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::Rule => self.add(Element::Hr, Vec::new()),
            Event::TaskListMarker(is_done) => self.text(if is_done { "☑ " } else { "☐ " }),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let element = self.element_for(tag).filter(|_| self.open.len() < DEEPEST);
        self.endings.push(if element.is_some() { Ending::Element } else { Ending::Nothing });
        self.open.extend(element.map(|element| (element, Vec::new())));
    }

    fn end(&mut self, tag: TagEnd) {
        if tag == TagEnd::TableHead {
            self.is_in_table_head = false;
        }
        match self.endings.pop() {
            Some(Ending::Element) => self.close_element(),
            Some(Ending::Path(path)) => {
                self.text(" (");
                self.code(path);
                self.text(")");
            }
            Some(Ending::Nothing) | None => {}
        }
    }

    fn close_element(&mut self) {
        let Some((element, mut children)) = self.open.pop() else { return };
        match &element {
            Element::A { href } if children.is_empty() => children.push(Node::Text(href.clone())),
            Element::A { .. } | Element::Pre { .. } => {}
            _ if self.is_in_link() => {}
            _ => children = with_addresses_linked(children),
        }
        self.add(element, children);
    }

    fn element_for(&mut self, tag: Tag) -> Option<Element> {
        Some(match tag {
            Tag::Paragraph | Tag::HtmlBlock => Element::P,
            Tag::Heading { level, .. } => Element::H { level: level as u8 },
            Tag::BlockQuote(_) => Element::Blockquote,
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                Element::Pre { language: info.into_string() }
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => Element::Pre { language: String::new() },
            Tag::List(Some(start)) => Element::Ol { start },
            Tag::List(None) => Element::Ul,
            Tag::Item => Element::Li,
            Tag::Emphasis => Element::Em,
            Tag::Strong => Element::Strong,
            Tag::Strikethrough => Element::Del,
            Tag::Table(columns) => {
                self.columns = columns;
                Element::Table
            }
            Tag::TableHead => {
                self.is_in_table_head = true;
                Element::Tr
            }
            Tag::TableRow => Element::Tr,
            Tag::TableCell => self.next_cell(),
            Tag::Link { .. } | Tag::Image { .. } if self.is_in_link() => return None,
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                Element::A { href: format!("mailto:{dest_url}") }
            }
            // An image becomes a link to it, so that reading a message fetches nothing.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                Element::A { href: dest_url.into_string() }
            }
            _ => return None,
        })
    }

    fn next_cell(&mut self) -> Element {
        let column = self.siblings().len();
        let align = match self.columns.get(column) {
            Some(Alignment::Center) => "center",
            Some(Alignment::Right) => "right",
            _ => "left",
        };
        if self.is_in_table_head { Element::Th { align } } else { Element::Td { align } }
    }

    /// Neighbouring texts are joined, since the parser splits a mention's marker at its brackets.
    fn text(&mut self, text: &str) {
        let siblings = self.siblings();
        match siblings.last_mut() {
            Some(Node::Text(earlier)) => earlier.push_str(text),
            _ => siblings.push(Node::Text(text.to_owned())),
        }
    }

    fn code(&mut self, code: String) {
        self.add(Element::Code, vec![Node::Text(code)]);
    }

    fn add(&mut self, element: Element, children: Vec<Node>) {
        self.siblings().push(Node::Element { element, children });
    }

    fn siblings(&mut self) -> &mut Vec<Node> {
        self.open.last_mut().map_or(&mut self.blocks, |(_, children)| children)
    }

    fn is_in_link(&self) -> bool {
        self.open.iter().any(|(element, _)| matches!(element, Element::A { .. }))
    }
}

/// Markdown links an address only between angle brackets, but people and agents write it bare.
fn with_addresses_linked(nodes: Vec<Node>) -> Vec<Node> {
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]);
    let mut linked = Vec::new();
    for node in nodes {
        let Node::Text(text) = node else {
            linked.push(node);
            continue;
        };
        for span in finder.spans(&text) {
            let piece = Node::Text(span.as_str().to_owned());
            if span.kind().is_some() && is_allowed(span.as_str()) {
                let element = Element::A { href: span.as_str().to_owned() };
                linked.push(Node::Element { element, children: vec![piece] });
            } else {
                linked.push(piece);
            }
        }
    }
    linked
}
