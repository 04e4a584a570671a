//! The `[[faults]]` of a world file.

use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::mistake::{Mistake, Text, wrong};
use crate::Fault;

const KINDS: &str = "delay, throttle, status, status_after_storing, hang_up, \
    hang_up_after_storing, lose_push or drop_socket";
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FaultTable {
    kind: Text,
    status: Option<Spanned<u16>>,
    delay_ms: Option<Spanned<u32>>,
    retry_after: Option<Spanned<u32>>,
    method: Option<Text>,
    path: Option<String>,
    times: Option<usize>,
    chance: Option<Spanned<f64>>,
    seed: Option<Spanned<u64>>,
}

impl FaultTable {
    pub(super) fn to_fault(&self) -> Result<Fault, Mistake> {
        let mut fault = self.of_its_kind()?;
        let method = self.method(fault.hits_pushes())?;
        fault = fault.on(method, self.path.as_deref().unwrap_or_default().trim());
        if let Some(times) = self.times {
            fault = fault.times(times);
        }
        match (&self.chance, &self.seed) {
            (None, None) => Ok(fault),
            (None, Some(seed)) => wrong(seed, "`seed` needs `chance`"),
            (Some(chance), seed) if (0.0..=1.0).contains(chance.get_ref()) => {
                Ok(fault.chance(*chance.get_ref(), seed.as_ref().map_or(0, |seed| *seed.get_ref())))
            }
            (Some(chance), _) => wrong(chance, "`chance` is a number from 0 to 1"),
        }
    }

    fn of_its_kind(&self) -> Result<Fault, Mistake> {
        let kind = self.kind.get_ref().trim().to_lowercase().replace(['-', ' '], "_");
        let status = || match &self.status {
            Some(status) if (200..600).contains(status.get_ref()) => Ok(*status.get_ref()),
            Some(status) => wrong(status, "`status` is a number from 200 to 599"),
            None => wrong(&self.kind, format!("the fault {kind:?} needs `status`")),
        };
        let number = |value: &Option<Spanned<u32>>| value.as_ref().map(|n| u64::from(*n.get_ref()));
        let (fault, own_field) = match kind.as_str() {
            "delay" => match number(&self.delay_ms) {
                Some(ms) => (Fault::delay(Duration::from_millis(ms)), "delay_ms"),
                None => return wrong(&self.kind, "the fault \"delay\" needs `delay_ms`"),
            },
            "throttle" => {
                (Fault::throttle(number(&self.retry_after).map(Duration::from_secs)), "retry_after")
            }
            "status" => (Fault::status(status()?), "status"),
            "status_after_storing" => (Fault::status_after_storing(status()?), "status"),
            "hang_up" => (Fault::hang_up(), ""),
            "hang_up_after_storing" => (Fault::hang_up_after_storing(), ""),
            "lose_push" => (Fault::lose_push(), ""),
            "drop_socket" => (Fault::drop_socket(), ""),
            "hold" => {
                return wrong(&self.kind, "only a program can release a \"hold\": use \"delay\"");
            }
            _ => return wrong(&self.kind, format!("unknown fault {kind:?}, expected {KINDS}")),
        };
        let values = [
            ("status", self.status.as_ref().map(Spanned::span)),
            ("delay_ms", self.delay_ms.as_ref().map(Spanned::span)),
            ("retry_after", self.retry_after.as_ref().map(Spanned::span)),
        ];
        for (field, span) in values {
            if let Some(span) = span.filter(|_| field != own_field) {
                let problem = format!("the fault {kind:?} takes no `{field}`");
                return Err(Mistake { at: span.start, problem });
            }
        }
        Ok(fault)
    }

    /// A fault that could never strike is refused.
    fn method(&self, hits_pushes: bool) -> Result<&str, Mistake> {
        let Some(written) = &self.method else { return Ok("*") };
        let method = written.get_ref().trim();
        let is_http = METHODS.iter().any(|known| known.eq_ignore_ascii_case(method));
        match (hits_pushes, is_http) {
            (true, true) => {
                wrong(written, "here `method` is an event, such as \"message_created\"")
            }
            (false, false) if method != "*" => wrong(
                written,
                format!("unknown method {method:?}, expected {}", METHODS.join(", ")),
            ),
            _ => Ok(method),
        }
    }
}
