//! What holds for every argument, however it is spelled.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    arguments::{plan_with, planner},
    support::{answer, any_json, failure, result, seeded},
};

const ARGUMENTS: [&str; 9] =
    ["subject", "limit", "offset", "ratio", "urgent", "status", "people", "metadata", "steps"];

fn valid_plan() -> impl Strategy<Value = Value> {
    let people = prop::collection::vec("\\PC{0,6}", 0..=2);
    let parts = (1..=100, any::<i64>(), -999..999, any::<bool>(), people, 0..=8, any_json());
    parts.prop_map(|(limit, offset, eighths, urgent, people, hours, anything)| {
        json!({
            "limit": limit,
            "offset": offset,
            "ratio": f64::from(eighths) / 8.0,
            "urgent": urgent,
            "people": people,
            "steps": [{"hours": hours}],
            "metadata": {"anything": anything},
        })
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_valid_value_arrives_unchanged_as_itself_and_as_json_text(plan in valid_plan()) {
        let engine = planner();
        for (name, value) in plan.as_object().unwrap() {
            for spelling in [value, &value.to_string().into()] {
                prop_assert_eq!(&result(&plan_with(&engine, name, spelling))[name], value);
            }
        }
    }

    #[test]
    fn text_stays_text_whatever_it_looks_like(looks in any_json(), space in "[ \n]?") {
        let text = json!(format!("{space}{looks}"));
        prop_assert_eq!(&result(&plan_with(&planner(), "id", &text))["id"], &text);
    }

    #[test]
    fn a_number_with_a_fraction_is_never_rounded(whole in any::<i32>(), eighths in 1..8) {
        let number = json!(f64::from(whole) + f64::from(eighths) / 8.0);
        for spelling in [&number, &number.to_string().into()] {
            let reply = plan_with(&planner(), "offset", spelling);
            prop_assert!(failure(&reply).starts_with("`offset` must be a whole number"));
        }
    }

    #[test]
    fn a_long_number_in_text_is_read_exactly_or_refused(digits in "-?[1-9][0-9]{13,21}") {
        let engine = planner();
        for spelling in [digits.clone(), format!("{digits}.0")] {
            let reply = plan_with(&engine, "offset", &spelling.into());
            let read = (!reply.is_error).then(|| result(&reply)["offset"].as_i64().unwrap());
            prop_assert_eq!(read, digits.parse().ok());
        }
        let reply = plan_with(&engine, "offset", &json!(format!("{digits}.01")));
        prop_assert!(reply.is_error, "{:?}", reply);
    }

    #[test]
    fn anything_is_refused_by_name_or_taken_in_a_form_that_is_taken_as_it_is(
        name in prop::sample::select(&ARGUMENTS),
        value in any_json(),
    ) {
        let engine = planner();
        let reply = plan_with(&engine, name, &value);
        if reply.is_error {
            prop_assert!(reply.result().starts_with(&format!("`{name}")), "{:?}", reply);
        } else {
            prop_assert_eq!(result(&answer(&engine, "plan", result(&reply))), result(&reply));
        }
    }
}
