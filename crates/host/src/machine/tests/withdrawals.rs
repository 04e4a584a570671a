//! The questions of a turn that ends without its answer.

use band_mcp_local_server::tools::Notice;

use super::{
    band::PEER,
    world::{MINUTE, Plan, SECOND, World},
};
use crate::{
    machine::{Ending, RoomInput},
    setback::Cause,
    state::OpenQuestion,
};

fn asking(plan: Plan) -> World {
    let mut world = World::new();
    world.plans.push_back(plan.after_posting("How many?").taking(MINUTE));
    world.ask("Count");
    ask_the_peer(&mut world);
    world
}

fn ask_the_peer(world: &mut World) {
    let asked_for = world.rooms[0].inbox[0].id.clone();
    let after = world.read_bands_clock();
    world.report(RoomInput::Asked(OpenQuestion {
        id: "q1".into(),
        to: PEER.into(),
        after,
        asked_for,
    }));
}

fn withdrawals(world: &World) -> usize {
    let posts = world.rooms[0].posts.iter().map(|post| &post.message);
    posts.filter(|it| it.notice == Some(Notice::Withdrawn) && it.recipient_ids == [PEER]).count()
}

#[test]
fn a_stop_a_failure_and_a_crash_each_withdraw_the_open_question() {
    let endings: [fn(&mut World); 3] = [|world| world.ask("/stop"), |_| (), World::crash];
    for end in endings {
        let mut world = asking(Plan::ends(Ending::Failed(Cause::new("of bad luck"))));
        world.wait(40 * SECOND);
        end(&mut world);
        world.wait(5 * MINUTE);
        assert_eq!(withdrawals(&world), 1, "{:?}", world.said());
    }
}

#[test]
fn a_question_that_has_its_answer_or_whose_turn_ends_well_stays() {
    let mut answered = asking(Plan::answers("Seven"));
    answered.report(RoomInput::AnsweredBy(PEER.into()));
    answered.ask("/stop");
    for mut world in [answered, asking(Plan::answers("I have asked"))] {
        world.wait(5 * MINUTE);
        world.ask("/stop");
        assert_eq!(withdrawals(&world), 0);
    }
}

#[test]
fn an_answer_that_crosses_the_withdrawal_starts_no_turn_and_a_later_message_does() {
    let mut world = asking(Plan::answers("Never"));
    world.say(0, super::band::OWNER, "/stop");
    world.wait(2 * SECOND);
    world.say(0, PEER, "Seven");
    world.wait(MINUTE);
    world.say(0, PEER, "New work");
    world.wait(MINUTE);
    assert_eq!(world.asked(), ["Count", "New work"]);
    assert!(world.said().iter().any(|text| text.contains("I have not read “Seven”")));
}

#[test]
fn a_request_that_came_before_the_question_is_not_taken_for_its_answer() {
    let mut world = World::new();
    world.plans.push_back(Plan::ends(Ending::Failed(Cause::new("of bad luck"))).taking(MINUTE));
    world.ask("Count");
    world.say(0, PEER, "Work of my own");
    ask_the_peer(&mut world);
    world.wait(5 * MINUTE);
    assert_eq!((withdrawals(&world), world.asked()), (1, vec!["Count", "Work of my own"]));
}

#[test]
fn a_withdrawal_ends_the_request_that_it_names_and_gets_no_message_back() {
    for (named, answered) in [(0, "Count"), (1, "Prune")] {
        let mut world = World::new();
        world.plans.push_back(Plan::answers("Prune").taking(MINUTE));
        let ids = ["Prune", "Count"].map(|text| world.say(0, PEER, text).id.clone());
        world.wait(5 * SECOND);
        world.say(0, PEER, &Notice::Withdrawn.text(&ids[named]));
        world.wait(5 * MINUTE);
        world.crash();
        world.wait(5 * MINUTE);
        assert_eq!(world.said(), [answered]);
    }
}
