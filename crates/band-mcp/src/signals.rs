//! Being asked to stop.

use std::io;

/// Whether to outlive the terminal, if `nohup` says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Daemon,
    Attached,
}

/// Completes at SIGTERM or SIGINT, and for an attached process at SIGHUP. The handlers are in place when
/// this returns.
#[cfg(unix)]
pub(crate) fn stop_requested(role: Role) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::terminate(), SignalKind::interrupt()].into_iter();
    let kinds = kinds.chain((role == Role::Attached).then(SignalKind::hangup));
    let mut signals = kinds.map(signal).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

/// Completes at Ctrl-C or Ctrl-Break. The handlers are in place when this returns.
#[cfg(windows)]
pub(crate) fn stop_requested(_: Role) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};

    let (mut interrupt, mut terminate) = (ctrl_c()?, ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
