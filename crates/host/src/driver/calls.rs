//! Making the machine's calls to Band.

use band_mcp_local_server::{
    api,
    engine::RoomId,
    tools::{self, Caller, ErrorKind, History, Mark},
};

use super::{histories::Histories, posts};
use crate::{
    machine::{Call, Fault, Need, Past, Record, Reply},
    state::MessageRef,
};

pub(super) async fn make(
    caller: &Caller,
    room: &RoomId,
    histories: &Histories,
    call: Call,
) -> Result<Reply, Fault> {
    let reply = match call {
        Call::Review { message, with_posts } => review(caller, &message, with_posts).await,
        Call::Open { message, is_unlisted, history: need, followers } => {
            let (opened, history, processed) = tokio::join!(
                open(caller, &message.id, is_unlisted),
                past(histories.read(caller, room, &message), need),
                processed_among(caller, &followers),
            );
            opened.and(history).map(|history| Reply::Opened { history, processed })
        }
        Call::Reopen { message, mark } => reopen(caller, &message, mark).await,
        Call::Upload(path) => {
            caller.files().upload_from(&path).await.map(|file| Reply::Uploaded(file.file_id))
        }
        Call::Send { post, may_upload } => {
            posts::send(caller, &post, may_upload).await.map(|()| Reply::Done)
        }
        Call::Look { post, answers } => posts::look(caller, &post, answers.as_ref()).await,
        Call::Close { message, failure, is_final, followers } => {
            close(caller, &message, failure, is_final, &followers).await
        }
        Call::Use(message) => caller.mark(&message, &Mark::Processed).await.map(|_| Reply::Done),
        Call::Event(kind, text) => caller.post_event(kind, &text, None).await.map(|_| Reply::Done),
    };
    reply.map_err(|error| classify(&error))
}

async fn review(
    caller: &Caller,
    message: &MessageRef,
    with_posts: bool,
) -> Result<Reply, tools::Error> {
    let Some(message) = caller.inbox().find(&message.id, message.sent).await? else {
        return Ok(Reply::Record(None));
    };
    let mut posts = Vec::new();
    if with_posts && message.status.is_some() {
        let first_start = message.attempt_details.first().and_then(|attempt| attempt.started);
        posts =
            unless_refused(caller.transcript().sent_since(first_start.or(message.time())).await)?;
    }
    Ok(Reply::Record(Some(Record { message, posts }.into())))
}

async fn open(caller: &Caller, message_id: &str, is_unlisted: bool) -> Result<(), tools::Error> {
    let opened = caller.mark(message_id, &Mark::Processing).await.map(drop);
    // Band may take no marks for what it does not list.
    if is_unlisted { unless_refused(opened) } else { opened }
}

/// If Band cannot tell, they are shown to the agent once more, which is better than never.
async fn processed_among(caller: &Caller, ids: &[String]) -> Vec<String> {
    caller.inbox().processed_among(ids).await.unwrap_or_default()
}

async fn reopen(
    caller: &Caller,
    message: &MessageRef,
    mark: String,
) -> Result<Reply, tools::Error> {
    caller.mark(&message.id, &Mark::Processing).await?;
    caller.inbox().end_attempt(&message.id, &Mark::Failed(mark)).await?;
    review(caller, message, false).await
}

/// `read` is awaited only if there is a need for it.
async fn past(
    read: impl Future<Output = Result<History, tools::Error>>,
    need: Need,
) -> Result<Past, tools::Error> {
    let history = match need {
        Need::Required => unless_refused(read.await.map(Some))?,
        Need::Optional => read.await.map_or_else(|error| go_on_without(&error.reason()), Some),
        Need::Unwanted => Some(History::default()),
    };
    let all = history.iter().flat_map(History::messages);
    Ok(Past {
        messages: all.filter(|earlier| earlier.notice.is_none()).cloned().collect(),
        has_gaps: !history.is_some_and(|history| history.is_complete()),
    })
}

async fn close(
    caller: &Caller,
    message_id: &str,
    failure: Option<String>,
    is_final: bool,
    followers: &[String],
) -> Result<Reply, tools::Error> {
    let ids: Vec<_> = followers.iter().filter_map(|id| id.parse().ok()).collect();
    for marked in caller.inbox().mark_all(&ids, &Mark::Processed).await? {
        unless_refused(marked.map(drop))?;
    }
    let mark = failure.map_or(Mark::Processed, Mark::Failed);
    let was_open = caller.inbox().end_attempt(message_id, &mark).await?;
    if !was_open && is_final {
        caller.mark(message_id, &mark).await?;
    }
    Ok(Reply::Done)
}

/// Goes on without what Band will never give.
fn unless_refused<T: Default>(outcome: Result<T, tools::Error>) -> Result<T, tools::Error> {
    outcome.or_else(|error| match classify(&error) {
        Fault::Refused(reason) => Ok(go_on_without(&reason)),
        _ => Err(error),
    })
}

fn go_on_without<T: Default>(reason: &str) -> T {
    tracing::warn!("{reason}. The turn goes on without that.");
    T::default()
}

fn classify(error: &tools::Error) -> Fault {
    use ErrorKind::{InvalidInput, Misaddressed, NotFound, NotInPlan, Refused, TooLarge};

    let reason = error.reason();
    let refusal = error.request_error().and_then(api::Error::refusal);
    let is_a_proxys =
        refusal.is_some_and(|it| it.code.is_none() && [403, 404].contains(&it.status));
    match error.kind() {
        _ if is_a_proxys => Fault::Blocked(reason),
        ErrorKind::Stopped => Fault::Stopped,
        ErrorKind::MayBeStored => Fault::Unconfirmed(reason),
        InvalidInput | Misaddressed | NotFound | NotInPlan | Refused | TooLarge => {
            Fault::Refused(reason)
        }
        _ => Fault::Passing {
            reason,
            retry_after: error.request_error().and_then(api::Error::retry_after),
        },
    }
}
