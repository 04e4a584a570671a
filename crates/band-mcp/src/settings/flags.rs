//! The flags that were typed. Their values stay text here, so that a flag and its variable are read alike.

use std::{collections::HashMap, ffi::OsString, path::Path};

use clap::{ArgMatches, parser::ValueSource};

use super::table::{self, Kind, Setting};
use crate::failure::Problem;

/// The values of the flags that were typed. Some are secrets.
pub(crate) struct Flags(HashMap<&'static str, Vec<OsString>>);

impl Flags {
    pub(crate) fn read(matches: &ArgMatches) -> Result<Self, Problem> {
        let mut flags = HashMap::new();
        for side in [matches].into_iter().chain(matches.subcommand().map(|(_, after)| after)) {
            for setting in table::ALL.iter().filter(|setting| setting.flag.is_some()) {
                if side.value_source(setting.name) != Some(ValueSource::CommandLine) {
                    continue;
                }
                let values = side.get_raw(setting.name).into_iter().flatten().map(OsString::from);
                if flags.insert(setting.name, values.collect()).is_some()
                    && matches!(setting.kind, Kind::List | Kind::Pairs)
                {
                    let cause = format!(
                        "{} stands both before and after the command",
                        setting.dashed_flag()
                    );
                    return Err(Problem::new(cause, "keep it to one side"));
                }
            }
        }
        Ok(Self(flags))
    }

    /// A list has a value for each time that its flag was typed; any other flag has at most one.
    pub(super) fn values(&self, setting: &Setting) -> &[OsString] {
        self.0.get(setting.name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn env_file(&self) -> Option<&Path> {
        self.values(table::ENV_FILE).first().map(Path::new)
    }
}
