//! The agent's own tool calls, which it reports piece by piece.

use std::collections::VecDeque;

use agent_client_protocol_schema::v1::{
    ContentBlock, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use band_mcp_local_server::{
    engine::{Engine, JsonObject},
    tools::EventKind,
};
use serde_json::{Value, json};

use crate::{
    text::clip,
    vendors::{self, CallFields, McpTool, Vendor},
};

/// An agent need not say that a call has ended, so the oldest is forgotten beyond this many.
const MAX_OPEN_CALLS: usize = 256;
const MAX_OUTPUT_CHARACTERS: usize = 16_000;

/// All that the agent has said about one call.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) fields: ToolCall,
    meta: Value,
    /// Its title for as long as no argument can have set that.
    bare_title: Option<String>,
    has_started: bool,
}

/// What an update has done to a call.
pub(super) struct Change {
    pub(super) call: Call,
    pub(super) is_new: bool,
    pub(super) starts: bool,
    pub(super) ends: bool,
}

/// The calls that have not ended.
#[derive(Default)]
pub(super) struct ToolCalls(VecDeque<Call>);

impl ToolCalls {
    /// `is_announcement` says that it begins a call. An id that is used again must not inherit anything.
    pub(super) fn update(&mut self, update: ToolCallUpdate, is_announcement: bool) -> Change {
        let place = self.0.iter().position(|call| call.fields.tool_call_id == update.tool_call_id);
        let known = place.and_then(|place| self.0.remove(place)).filter(|_| !is_announcement);
        let is_new = known.is_none();
        let mut call = Call::updated(known, update);
        // While a call is pending, its arguments may still be on their way.
        let starts = !call.has_started && call.fields.status != ToolCallStatus::Pending;
        let ends = matches!(call.fields.status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        call.has_started |= starts;
        if !ends {
            self.0.push_front(call.clone());
            self.0.truncate(MAX_OPEN_CALLS);
        }
        Change { call, is_new, starts, ends }
    }

    /// The call as a request for permission gives it, which need not repeat what was said before.
    pub(super) fn as_requested(&self, request: ToolCallUpdate) -> Call {
        Call::updated(self.get(&request.tool_call_id).cloned(), request)
    }

    pub(super) fn get(&self, id: &ToolCallId) -> Option<&Call> {
        self.0.iter().find(|call| call.fields.tool_call_id == *id)
    }
}

impl Call {
    fn updated(known: Option<Self>, update: ToolCallUpdate) -> Self {
        let ToolCallUpdate { tool_call_id, fields, meta, .. } = update;
        let mut call = known.unwrap_or_else(|| Self {
            fields: ToolCall::new(tool_call_id, ""),
            meta: json!({}),
            bare_title: fields.title.clone().filter(|_| !has_arguments(fields.raw_input.as_ref())),
            has_started: false,
        });
        call.fields.update(fields);
        call.bare_title
            .take_if(|first| *first != call.fields.title || call.fields.kind != ToolKind::Other);
        for (name, value) in meta.into_iter().flatten() {
            call.meta[name] = value;
        }
        call
    }

    pub(super) fn mcp_tool(&self, vendor: Option<&Vendor>) -> Option<McpTool<'_>> {
        let fields = CallFields {
            name: self.fields.name.as_deref(),
            meta: &self.meta,
            input: self.fields.raw_input.as_ref().unwrap_or(&Value::Null),
            bare_title: self.bare_title.as_deref(),
        };
        vendors::mcp_tool(&fields, vendor)
    }

    /// Whether it is beyond doubt for one of Band's own tools, on our endpoint.
    pub(super) fn is_bands(&self, vendor: Option<&Vendor>, engine: &Engine) -> bool {
        self.mcp_tool(vendor).is_some_and(|McpTool { server, tool }| {
            let is_unmounted = engine.tool(tool).is_some_and(|tool| tool.server.is_none());
            server == engine.name() && tool.starts_with("band_") && is_unmounted
        })
    }

    /// Whether the agent has said what it would really do, and not only given a title.
    pub(super) fn has_details(&self) -> bool {
        let is_diff = |content: &ToolCallContent| matches!(content, ToolCallContent::Diff(_));
        has_arguments(self.fields.raw_input.as_ref()) || self.fields.content.iter().any(is_diff)
    }

    /// The content and the metadata of the event that shows its start or its end.
    pub(super) fn event(&self, kind: EventKind) -> (String, JsonObject) {
        let (id, name) = (&self.fields.tool_call_id, clip(&self.fields.title, 200));
        let content = if kind == EventKind::ToolCall {
            json!({"name": name, "args": self.fields.raw_input, "tool_call_id": id})
        } else {
            let output = clip(&self.output(), MAX_OUTPUT_CHARACTERS);
            let is_error = self.fields.status == ToolCallStatus::Failed;
            json!({"name": name, "output": output, "is_error": is_error, "tool_call_id": id})
        };
        (content.to_string(), JsonObject::from_iter([("tool_call_id".into(), json!(id))]))
    }

    fn output(&self) -> String {
        let texts = self.fields.content.iter().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(format!("Changed {}", diff.path.display())),
            other => text_in(other).map(str::to_owned),
        });
        let text = texts.reduce(|all, text| all + "\n" + &text);
        text.or_else(|| self.fields.raw_output.as_ref().map(Value::to_string)).unwrap_or_default()
    }
}

pub(super) fn text_in(content: &ToolCallContent) -> Option<&str> {
    let ToolCallContent::Content(content) = content else { return None };
    let ContentBlock::Text(block) = &content.content else { return None };
    Some(&block.text)
}

pub(super) fn has_arguments(input: Option<&Value>) -> bool {
    input.is_some_and(|input| !input.is_null() && input.as_object().is_none_or(|it| !it.is_empty()))
}
